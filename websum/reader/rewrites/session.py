"""The requests that one rewrite makes, and the rate limits that all rewrites share."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.net.pacing import Allowance, Throttle
from websum.net.urls import host_in
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.settings import Settings

if TYPE_CHECKING:
    from websum.net.downloader import Downloader

_LONGEST_QUEUE = 3  # A request may wait this many seconds for its turn.
_SMALL_JSON_BYTES = 200_000  # Parsing this much does not hold up the event loop.
_SECONDS_IN_TEXT = re.compile(r"available in (\d{1,6}) seconds")  # Stack Exchange names the time in no header.


class NoBetterSource(Exception):
    """The source answered, but not with the content. The page itself is read, and nothing is said of the source."""


class _Limit(NamedTuple):
    """How often a host may be asked, and how it says that it was asked too often."""

    status: int = 0  # It may use this status besides 429.
    words: str = ""  # These words tell a limit from the other errors that have that status.
    per_second: int = 25  # Stack Exchange bans an address that makes over 30.
    remedy: str = ""  # This says how to get a higher limit.

    def is_named_by(self, error: DownloadError) -> bool:
        if error.http_status == 429:
            return error.retryable  # A check for bots may have this status too, and no wait ends that.
        return error.http_status == self.status and self.words in error.body.lower()


_GITHUB_REMEDY = "Set WEBSUM_GITHUB_TOKEN for a higher limit"
_LIMITS = {
    "api.github.com": _Limit(403, "rate limit", remedy=_GITHUB_REMEDY),
    "raw.githubusercontent.com": _Limit(remedy=_GITHUB_REMEDY),
    "api.stackexchange.com": _Limit(
        400, "throttle_violation", remedy="Set WEBSUM_STACK_EXCHANGE_KEY for a higher limit"
    ),
    "arxiv.org": _Limit(403),
    "crates.io": _Limit(per_second=1),
}


Allowances = BoundedCache[tuple[str, object], Allowance]


class RewriteSession:
    """Makes the requests for one page, and collects what they tell about that page."""

    def __init__(self, url: str, settings: Settings, downloader: Downloader, allowances: Allowances) -> None:
        self.url = url  # The page's address. A rewrite may make it more exact, as by resolving a range of versions.
        self.settings = settings
        self.is_private = False  # Whether it took the operator's token to open the page.
        self.shortfalls: list[str] = []  # Sentences that say what the page lacks.
        self._downloader = downloader
        self._allowances = allowances
        self._responses: list[Download] = []
        self._failed_requests = 0
        self._sent_secret = False

    async def get(self, url: str, accept: str = "", *, token: str = "", key: str = "") -> Download:
        """Download `url` within its host's rate limit. A `token` goes in a header, and a `key` in the query.

        A host that says it was asked too often is left alone, since GitHub and arXiv ban those who go on.
        """
        host, has_secret = host_in(url), bool(token or key)
        limit = _LIMITS.get(host, _Limit())
        allowance = self.allowance(host, has_secret, "" if has_secret else limit.remedy)
        headers = {"Accept": accept} if accept else {}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        async with allowance.turn():
            try:
                response = await self._downloader.get(f"{url}&key={key}" if key else url, headers=headers)
            except DownloadError as error:
                self._failed_requests += 1
                if not limit.is_named_by(error):
                    raise
                written = _SECONDS_IN_TEXT.search(error.body)
                allowance.note_limit(int(written[1]) if written else error.retry_after)
                raise allowance.limit_error() from None
        # A token or key only lifts a limit, unless the rewrite finds otherwise and sets `is_private`.
        is_authenticated = self._downloader.sends_credentials(url) if has_secret else response.authenticated
        self._responses.append(replace(response, authenticated=is_authenticated))
        self._sent_secret |= has_secret
        return response

    async def get_json(self, url: str, accept: str = "application/json", *, token: str = "", key: str = "") -> Any:
        body = (await self.get(url, accept, token=token, key=key)).body
        try:
            if len(body) < _SMALL_JSON_BYTES:
                return json.loads(body)
            # A hook written in Python lets the event loop run during a long parse, which json's C code never does.
            return await in_thread(json.loads, body, object_hook=lambda fields: fields)
        except ValueError:  # It is most often a sign-in page, under status 200.
            raise NoBetterSource from None

    def allowance(self, host: str, scope: object, remedy: str = "") -> Allowance:
        """Return one of a host's limits. It has one for requests with a secret, one for the others, and perhaps more.

        A timeout does not make a host rest, since here it mostly means that one file is large.
        """
        throttle = Throttle(_LIMITS.get(host, _Limit()).per_second, 1)
        return self._allowances.setdefault((host, scope), Allowance(host, throttle, _LONGEST_QUEUE, remedy=remedy))

    @contextmanager
    def optional(self, part: str) -> Iterator[None]:
        """Lets the page go without one of its parts, and say why, if a request inside this block fails."""
        try:
            yield
        except NoBetterSource:
            self.shortfalls.append(f"{part} could not be read.")
        except WebsumError as error:
            self.shortfalls.append(f"{part} could not be read. {cause_of(error)}")

    def finish(self, page: Download) -> Download:
        """Return `page`, under the strictest terms of the responses that it was made from."""
        sentences = (sentence for shortfall in self.shortfalls for sentence in re.split(r"(?<=\.) ", shortfall))
        cache_headers = [headers for response in self._responses for headers in response.cache_headers]
        if self._sent_secret and not self.is_private:  # GitHub calls every answer to a token private.
            cache_headers = [
                {name: value.replace("private", "public") for name, value in headers.items()}
                for headers in cache_headers
            ]
        return replace(
            page,
            etag="",  # Validators would be sent to the page's own site, which never gave them.
            last_modified="",
            no_store=any(response.no_store for response in self._responses),
            authenticated=self.is_private or any(response.authenticated for response in self._responses),
            attempts=self._failed_requests + sum(response.attempts for response in self._responses),
            cache_headers=tuple(cache_headers),
            shortfall=" ".join(dict.fromkeys(sentences)),  # Parts that failed for one cause name it once.
        )


@contextmanager
def unless_missing(*statuses: int) -> Iterator[None]:
    """Leaves the block quietly if what it asks for does not exist, as a 404 or one of `statuses` says."""
    try:
        yield
    except DownloadError as error:
        if error.http_status not in (404, *statuses):
            raise


def cause_of(error: WebsumError) -> str:
    """Return the error's message, with its hint only where that names a setting, since notes must be short."""
    return str(error) if re.search("WEBSUM_(?!HOST_HEADERS)|MAX_PAYLOAD_SIZE", error.hint) else error.message
