"""What to tell the caller when a site fails. What the site wrote goes in the error's `body` alone."""

from __future__ import annotations

import errno
import math
import re
import socket
import ssl
import time
from collections.abc import Iterator

import httpx

from websum.core.errors import DownloadError
from websum.net.addresses import is_within
from websum.net.browser.chromium import missing_browser
from websum.net.pacing import retry_after
from websum.net.responses import HttpResponse, status_phrase
from websum.net.secrets import Echoes, without_credentials
from websum.net.urls import host_of
from websum.settings import Settings

REFUSALS = (403, 429, 503)  # Checks for bots answer with these statuses.
MAX_EXPLANATION = 1500  # An error shows this many characters of what the site said.
WIKIMEDIA = (
    *("wikipedia.org", "wikimedia.org", "wikidata.org", "wiktionary.org", "wikibooks.org", "wikisource.org"),
    *("wikiquote.org", "wikivoyage.org", "wikiversity.org", "wikinews.org", "mediawiki.org"),
)
WANT_CONTACT = ("sec.gov", *WIKIMEDIA)  # Their policies ask for a contact address in the user agent.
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
    410: "The page was removed. Look for a newer one.",
    414: "Shorten the URL's query.",
    422: "Check the URL's path and query.",
    429: "Wait before asking this site again.",
    451: "The page is withheld for legal reasons. Use another source.",
}
_PROXY_LOGIN = re.compile(r"^407\b|^Requested |username/password")  # The last two are httpcore's words for SOCKS.
_AUTHORITY_HINT = "If it comes from your own or your company's authority, name that in WEBSUM_CA_BUNDLE."
# These hints go by OpenSSL's code for why a certificate failed.
_CERTIFICATE_HINTS = {
    **dict.fromkeys((2, 18, 19, 20, 21), _AUTHORITY_HINT),  # Its issuer is unknown.
    **dict.fromkeys((9, 10), "Check this machine's clock, or use another source."),  # It is out of date.
    **dict.fromkeys((62, 64), "Check the host name, or use another source."),  # It is for another host.
}


class NeedsBrowserError(DownloadError):
    """The site sent a script in place of the page: a check for bots, or an app under status 404."""


def response_error(url: httpx.URL, response: HttpResponse, settings: Settings, echoes: Echoes) -> DownloadError:
    """Return the error for a response that is no page. `echoes` masks the secrets that the response may repeat."""
    host, status, is_app = host_of(url), response.status, response.is_app_under_404
    if response.is_denial:
        message = f"{host} turned websum away with its check for bots (Anubis)."
        return DownloadError("bot_check", message, "Use another source.")
    code, message = f"http_{status}", f"{host} answered HTTP {status} {status_phrase(status)}".strip() + "."
    hint = _HINTS.get(status, _LATER if 500 <= status < 600 else "Check the URL, or use another source.")
    if response.is_challenge and status < 400:
        code, message, hint = "bot_check", f"{host} sent a check for bots in place of the page.", "Use another source."
    elif response.is_challenge:
        message, hint = f"{message} It is a check for bots.", "Use another source."
    elif is_app:
        message += " It sent an app, whose scripts may still show the page."
    if wait := None if response.is_challenge else retry_after(response.headers) or _until_reset(response.headers):
        hint = f"Try again in {math.ceil(wait)} s, as the site asks."
    if status in (403, 429) and is_within(host, WANT_CONTACT) and not settings.contact_email:
        asks = (
            f"{'Wikimedia' if is_within(host, WIKIMEDIA) else 'The SEC'} asks for a contact: set WEBSUM_CONTACT_EMAIL."
        )
        hint = f"{hint} {asks}" if wait else asks
    is_script = response.is_challenge or is_app
    said = settings.redact(echoes.mask_error(response.explanation))
    if (is_script or status in REFUSALS) and (remedy := missing_browser(settings)) and not said.startswith(("{", "[")):
        hint += f" A browser may get through: {remedy}"
    may_pass = status in (408, 425, 429) or (500 <= status < 600 and status not in (501, 505))
    return (NeedsBrowserError if is_script else DownloadError)(
        code,
        message,
        hint,
        retryable=may_pass and not response.is_challenge,
        http_status=status if status >= 300 else None,
        retry_after=wait,
        url=echoes.mask(without_credentials(str(url))) if said else "",
        body=said if len(said) <= MAX_EXPLANATION else f"{said[:MAX_EXPLANATION]}…",
    )


def _until_reset(headers: httpx.Headers) -> float | None:
    """Return the seconds until a spent rate limit is renewed.

    GitHub and GitLab name the time, and others the seconds.
    """
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and re.fullmatch(r"[0-9]{1,10}", reset):
            return max(int(reset) - time.time(), 0) if len(reset) == 10 else int(reset)
    return None


def timeout_error(host: str, seconds: float) -> DownloadError:
    message = f"The download from {host} timed out after {seconds:g} s."
    return DownloadError("timeout", message, "Try again, or raise REQUEST_TIMEOUT for a slow site.", retryable=True)


def connection_error(host: str, error: httpx.TransportError) -> DownloadError:
    """Return the error for a request that got no whole response, named by its root cause."""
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
    hint = _CERTIFICATE_HINTS.get(getattr(error, "verify_code", 2), "It must be issued anew. Use another source.")
    return DownloadError("certificate", f"The certificate of {host} is not trusted: {reason}.", hint)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error`, its cause, that one's cause, and so on."""
    while error:
        yield error
        # httpcore re-raises `from None`, which leaves only the context.
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
