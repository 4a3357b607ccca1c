"""What to tell the caller when a site fails. Nothing that the site wrote is repeated."""

from __future__ import annotations

import errno
import math
import re
import socket
import ssl
from collections.abc import Iterator
from http import HTTPStatus

import httpx

from websum.core.errors import DownloadError
from websum.net.addresses import is_within
from websum.net.browser.setup import missing_browser
from websum.net.retries import retry_after
from websum.settings import Settings

BROWSER_MAY_HELP = (403, 429, 503)
WANT_CONTACT = ("sec.gov",)
_LATER = "Try again later, or use another source."
_LOGIN = "If it needs a login, the operator can send one with WEBSUM_HOST_HEADERS."
_HINTS = {
    400: "Check the URL's path and query.",
    401: f"Use a public source. {_LOGIN}",
    402: "The page is behind a paywall. Use another source.",
    403: f"Use another source. {_LOGIN}",
    404: "Check the URL, or look for the page from the site's front page or with a search.",
    405: "This URL cannot be read with GET. Use its documentation page instead.",
    406: "The site has no text form of this URL. Use another source.",
    407: "Put the proxy's user name and password in its URL, in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY.",
    408: _LATER,
    410: "The page was removed. Look for a newer one, or a copy at web.archive.org.",
    414: "Shorten the URL's query.",
    429: "Wait before asking this site again.",
    451: "The page is withheld for legal reasons. Use another source.",
}
_PROXY_LOGIN = re.compile(r"^407\b|^Requested |username/password")  # The last two are httpcore's words for SOCKS.
_UNTRUSTED = (2, 18, 19, 20, 21)  # OpenSSL's codes for an unknown issuer.


def status_error(host: str, status: int, headers: httpx.Headers, settings: Settings) -> DownloadError:
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    hint = _HINTS.get(status, _LATER if 500 <= status < 600 else "Check the URL, or use another source.")
    message = f"{host} answered HTTP {status}{phrase}."
    if is_challenge(headers):
        message, hint = f"{message} It is a check for bots.", "Use another source."
    if status == 403 and is_within(host, WANT_CONTACT) and not settings.contact_email:
        hint = "The SEC asks for a contact: set WEBSUM_CONTACT_EMAIL."
    if wait := retry_after(headers):
        hint = f"Try again in {math.ceil(wait)} s, as the site asks."
    if status in BROWSER_MAY_HELP and (remedy := missing_browser(settings)):
        hint += f" A browser may get through: {remedy}"
    retryable = status in (408, 425, 429) or (500 <= status < 600 and status not in (501, 505))
    return DownloadError(f"http_{status}", message, hint, retryable, status)


def is_challenge(headers: httpx.Headers) -> bool:
    return bool(headers.get("cf-mitigated") == "challenge")


def timeout_error(host: str, seconds: float) -> DownloadError:
    message = f"The download from {host} timed out after {seconds:g} s."
    return DownloadError("timeout", message, "Try again, or raise REQUEST_TIMEOUT for a slow site.", retryable=True)


def connection_error(host: str, error: httpx.TransportError) -> DownloadError:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return _certificate_error(host, cause)
        if isinstance(cause, ssl.SSLError) and cause.reason and "EOF" not in cause.reason:
            reason = cause.reason.lower().replace("_", " ")
            return DownloadError("tls", f"TLS with {host} failed: {reason}.", "If it serves plain HTTP, use http://.")
    if isinstance(error, httpx.ProxyError):
        status = re.match(r"\d{3}\b", str(error))
        hint = "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, or use NO_PROXY."
        if _PROXY_LOGIN.search(str(error)):
            return DownloadError("proxy", "The proxy wants a login, or refused the one given.", _HINTS[407])
        if status:
            return DownloadError("proxy", f"The proxy answered HTTP {status[0]} for {host}.", hint, status[0] >= "500")
        problem = f"could not connect to {host}" if "could not connect" in str(error) else "could not be reached"
        return DownloadError("proxy", f"The proxy {problem}.", hint, retryable=True)
    if lookup := next((cause for cause in causes if isinstance(cause, socket.gaierror)), None):
        hint = "Check its spelling, and this machine's connection."
        return DownloadError("dns", f"The name {host} was not found.", hint, lookup.errno == socket.EAI_AGAIN)
    if any(isinstance(cause, OSError) and cause.errno == errno.ECONNREFUSED for cause in causes):
        hint = "Check the port, and that the server is running."
        return DownloadError("connection", f"{host} refused the connection.", hint, retryable=True)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        hint = "Check this machine's connection, or try again later."
        return DownloadError("connection", f"{host} could not be reached.", hint, retryable=True)
    message = f"The response from {host} is incomplete: the connection closed early, or did not speak HTTP."
    return DownloadError("incomplete", message, _LATER, retryable=True)


def _certificate_error(host: str, error: ssl.SSLCertVerificationError) -> DownloadError:
    reason = (getattr(error, "verify_message", "") or "it could not be verified").rstrip(".")
    if getattr(error, "verify_code", _UNTRUSTED[0]) in _UNTRUSTED:
        hint = "If it comes from your own or your company's authority, name that in WEBSUM_CA_BUNDLE."
    else:
        hint = "Check the host name and this machine's clock, or use another source."
    return DownloadError("certificate", f"The certificate of {host} is not trusted: {reason}.", hint)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # httpcore re-raises `from None`, which leaves only the context.
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
