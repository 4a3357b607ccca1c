"""A whole download: redirects with their cookies, meta refresh and retries, under one deadline."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

import httpx

from websum.core.download import Download
from websum.core.errors import DownloadError, RefusedError, UsageError, WebsumError
from websum.net.addresses import as_address, is_within
from websum.net.failures import WANT_CONTACT, WIKIMEDIA, response_error
from websum.net.pacing import RETRIED_STATUSES, Retries, retry_after
from websum.net.requester import Requester, TimeLeft, new_request
from websum.net.responses import ACCEPT_ENCODING, REDIRECTS, HttpResponse
from websum.net.secrets import Echoes, without_credentials
from websum.net.urls import as_requested, holds_credentials, host_of, login_header, parse_url, port_of
from websum.settings import Settings
from websum.version import VERSION

Permit = Callable[[str], Awaitable[None]]

MAX_REDIRECTS = 20
ACCEPT = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, text/plain;q=0.8, */*;q=0.7"
ACCEPT_HTML = "text/html, application/xhtml+xml, */*;q=0.8"
_RETRIED_FAULTS = ("connection", "incomplete", "dns", "proxy")
_SHORTEST_ATTEMPT = 0.25  # A pause must leave this many seconds, or a retry is not worth it.
_LONGEST_REFRESH = 10  # A refresh after more seconds than this is a slide show or a session's end, not a move.
_REFRESH_SCAN = 1 << 15  # The bytes of a page that are searched for a refresh.
_NAMES_A_FILE = re.compile(r"(?i)\.(?:txt|md|xml|gz|json|ya?ml|csv|pdf|inv|png|jpe?g)$")
_LONG_HOST = re.compile(r"[a-z0-9_.-]{9,}([a-z0-9_.-]{40})")


class Downloader:
    """Downloads pages. Its connections are shared by all downloads, and by the browser."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._settings = settings
        self.requester = Requester(settings, transport)

    def check(self, url: str, address: str = "") -> None:
        """Refuse `url`, or a copy of it that came from `address`, without touching the network."""
        host = host_of(parse_url(url))
        self.requester.guard.check_host(host)
        if served_from := as_address(address):
            self.requester.guard.check_addresses(host, [served_from])

    def sends_credentials(self, url: str) -> bool:
        """Whether a request for `url` would carry a login, a secret parameter or the operator's headers."""
        parsed = parse_url(url)
        return holds_credentials(parsed) or bool(self.requester.host_headers(parsed))

    async def get(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        etag: str = "",
        last_modified: str = "",
        permit: Permit | None = None,
    ) -> Download:
        """Download `url`. With `etag` or `last_modified`, the result may be a 304.

        `headers` go to the URL's own origin alone. `permit` is awaited with each redirect's URL, and may raise.
        """
        validators = {"If-None-Match": etag, "If-Modified-Since": last_modified}
        transfer = _Transfer(self._settings, self.requester, parse_url(url), headers or {}, validators)
        try:
            return await transfer.run(permit)
        except (DownloadError, RefusedError) as error:
            if not transfer.was_redirected:
                raise
            # Errors stand outside the fence, and a host that a page chose has room for a sentence.
            message, hint = (_LONG_HOST.sub(r"…\1", text) for text in (error.message, error.hint))
            raise replace(error, message=message, hint=hint) from None

    async def aclose(self) -> None:
        await self.requester.aclose()


class _Transfer:
    """The state of one download. Its cookies end with it."""

    def __init__(
        self,
        settings: Settings,
        requester: Requester,
        url: httpx.URL,
        own: Mapping[str, str],
        validators: dict[str, str],
    ) -> None:
        self._settings, self._requester = settings, requester
        self._first = as_requested(url)
        self._own_headers = httpx.Headers(own)
        self._own_headers.update(login_header(url))
        self._authenticated = holds_credentials(url) or any(n in self._own_headers for n in ("authorization", "cookie"))
        self._validators = {name: value for name, value in validators.items() if value and _can_be_sent(value)}
        self._headers = {"User-Agent": settings.user_agent, "Accept": ACCEPT, "Accept-Encoding": ACCEPT_ENCODING}
        self._asked = [str(url)]  # Each URL on the way is kept here, with its secrets.
        self._cookies = httpx.Cookies()
        self._cache_headers: list[dict[str, str]] = []
        self._fragment = ""
        self._time_left = TimeLeft(settings.request_timeout)
        self.was_redirected = self._was_secure = self._refreshed = False
        self._attempts, self._retries = 0, Retries()

    async def run(self, permit: Permit | None) -> Download:
        """Follow redirects and refreshes until a response is the page."""
        url = self._first
        for hop in range(MAX_REDIRECTS + 1):
            self.was_redirected = hop > 0
            try:
                if hop and permit:
                    await permit(str(url))
                response = await self._ask_with_retries(url)
            except RefusedError as refusal:
                raise _after_redirect(refusal) if hop else refusal from None
            self._cache_headers.append(response.cache_headers)
            if response.is_challenge or response.is_denial:
                raise response_error(url, response, self._settings, Echoes(self._settings, self._asked))
            if response.status in REDIRECTS:
                target = _redirect_target(response, url)
            elif refreshed := _refresh_target(response, url):
                target, self._refreshed, self._validators, self._fragment = refreshed, True, {}, ""
            else:
                return self._finish(url, response)
            self._asked.append(str(target))
            # RFC 9110, section 10.2.2: a Location without a fragment keeps the one before it.
            url, self._fragment = (
                as_requested(target),
                without_credentials(str(target)).partition("#")[2] or self._fragment,
            )
        raise DownloadError(
            "too_many_redirects",
            f"{host_of(self._first)} redirected more than {MAX_REDIRECTS} times, probably in a loop.",
            "The page may need a login. Try another source.",
        )

    async def _ask_with_retries(self, url: httpx.URL) -> HttpResponse:
        """Ask again after a passing fault, or with another header where the response suggests that one will help."""
        while True:
            try:
                response = await self._ask(url)
            except DownloadError as error:
                if error.code == "bad_encoding" and self._switch("Accept-Encoding", "identity"):
                    continue
                if error.retryable and error.code in _RETRIED_FAULTS and await self._pause(None):
                    continue
                raise
            if response.is_challenge and self._switch("User-Agent", f"websum/{VERSION}"):
                continue
            if response.status == 406 and self._switch("Accept", "*/*"):
                continue
            # Some sites look for a Markdown file when it is offered, and answer 404 if they have none.
            was_offered = self._headers["Accept"] == ACCEPT and not _NAMES_A_FILE.search(url.path)
            if response.status == 404 and was_offered and self._switch("Accept", ACCEPT_HTML):
                continue
            may_pass = response.status in RETRIED_STATUSES and not response.is_challenge
            if not may_pass or not await self._pause(retry_after(response.headers)):
                return response

    async def _ask(self, url: httpx.URL) -> HttpResponse:
        """Make one request, with the headers, credentials and cookies that `url` may be given."""
        headers = httpx.Headers(self._headers | self._validators)
        if (contact := self._settings.contact_email) and is_within(host_of(url), WANT_CONTACT):
            # Each policy spells it in its own way.
            contact = f"({contact})" if is_within(host_of(url), WIKIMEDIA) else contact
            headers["User-Agent"] = f"websum/{VERSION} {contact}"
        if _same_origin(self._first, url):
            headers.update(self._own_headers)
        downgraded = self._was_secure and url.scheme == "http"
        self._was_secure |= url.scheme == "https"
        if not downgraded and (private := self._requester.host_headers(url)):
            headers.update(private)
            self._authenticated = True
        given_cookie = headers.pop("cookie", "")  # The jar adds nothing to a request that has one.
        request = new_request("GET", url, headers)
        if self._cookies:
            self._cookies.set_cookie_header(request)
        if given_cookie:
            request.headers["Cookie"] = "; ".join(filter(None, (given_cookie, request.headers.get("cookie"))))
        self._attempts += 1
        response = await self._requester.exchange(request, self._time_left)
        if set_cookies := [(name, value) for name, value in response.headers.raw if name.lower() == b"set-cookie"]:
            self._cookies.extract_cookies(httpx.Response(200, headers=set_cookies, request=request))
        return response

    def _switch(self, name: str, value: str) -> bool:
        """Send another value for a header from now on. False if that was tried already."""
        untried = self._headers[name] != value and name not in self._own_headers
        self._headers[name] = value
        return untried

    async def _pause(self, asked: float | None) -> bool:
        """Wait before a retry. False if no retry, or no time for one, is left."""
        within = self._time_left.working - _SHORTEST_ATTEMPT
        with self._time_left.counting():
            return await self._retries.pause(asked, within=within)

    def _finish(self, url: httpx.URL, response: HttpResponse) -> Download:
        """Turn the last response into a Download, or raise what is wrong with it."""
        echoes = Echoes(self._settings, self._asked)
        if response.status >= 300 and not (response.status == 304 and self._validators):
            raise response_error(url, response, self._settings, echoes)
        if response.status == 206 and not _is_whole_range(response.first("content-range")):
            message = f"{host_of(url)} sent only a part of the page (HTTP 206), though all of it was asked for."
            raise DownloadError("incomplete", message, "Try again later, or use another source.", retryable=True)
        # After a refresh, validators would next be shown to the page that refreshes, whose 304 proves nothing.
        download = Download(
            url=without_credentials(str(url)),
            body=response.body,
            content_type=(response.headers.get_list("content-type") or [""])[-1],
            status=response.status,
            etag="" if self._refreshed else response.first("etag"),
            last_modified="" if self._refreshed else response.first("last-modified"),
            no_store=response.no_store,
            authenticated=self._authenticated,
            address=response.address,
            attempts=self._attempts,
            fragment=self._fragment,
            cache_headers=tuple(self._cache_headers),
        )
        return echoes.mask_download(download)


def _redirect_target(response: HttpResponse, url: httpx.URL) -> httpx.URL:
    try:
        if location := response.first("location"):
            return parse_url(location, url)
    except RefusedError as refusal:
        raise _after_redirect(replace(refusal, hint="Use another source.")) from None
    except UsageError:
        pass
    message = f"{host_of(url)} answered with a redirect (HTTP {response.status}) that names no valid URL."
    raise DownloadError("bad_redirect", message, "The fault is the site's. Try another source.")


def _refresh_target(response: HttpResponse, url: httpx.URL) -> httpx.URL | None:
    """Return where a `<meta http-equiv="refresh">` or a Refresh header says that the page has moved."""
    if response.status != 200 or not response.may_be_html:
        return None
    markup: str | bytes = response.body[:_REFRESH_SCAN]
    if header := response.first("refresh"):
        markup = '<meta http-equiv="refresh" content="{}">'.format(header.replace('"', "&quot;"))
    elif b"refresh" not in response.body[:_REFRESH_SCAN].lower():
        return None
    from w3lib.html import get_meta_refresh

    try:
        delay, location = get_meta_refresh(markup, str(url))
        target = parse_url(location) if location and (delay or 0) <= _LONGEST_REFRESH else None
    except (WebsumError, ValueError):  # A link into an app, say. The page itself is then all there is.
        return None
    return target if target and as_requested(target) != url else None


def _is_whole_range(content_range: str) -> bool:
    """Whether a 206 holds the whole page (RFC 9110, section 14.4). Some file servers answer every request so."""
    stated = re.fullmatch(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})", content_range.strip(), re.IGNORECASE)
    return not stated or (int(stated[1]), int(stated[2]) + 1) == (0, int(stated[3]))


def _after_redirect(refusal: RefusedError) -> RefusedError:
    return replace(refusal, message=f"The page redirects elsewhere. {refusal.message}")


def _same_origin(first: httpx.URL, url: httpx.URL) -> bool:
    """Whether credentials for `first` may go to `url`. An upgrade from http to https on the usual ports is allowed."""
    before, after = (first.scheme, port_of(first)), (url.scheme, port_of(url))
    return host_of(first) == host_of(url) and (before == after or (before, after) == (("http", 80), ("https", 443)))


def _can_be_sent(value: str) -> bool:
    return value.isascii() and value.isprintable()
