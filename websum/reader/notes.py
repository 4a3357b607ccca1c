"""What the reader says beside a page. Notes are short, as a page that fits has at most 100 tokens around it."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from websum.core.document import Document, Lead, Wall
from websum.core.errors import DownloadError, StoreError, WebsumError
from websum.net.failures import NeedsBrowserError
from websum.net.secrets import without_credentials
from websum.store import SavedPage
from websum.text.plural import age_in_words

NO_STORE = "the site says no-store"
CREDENTIALS = "it took credentials"
EMPTY_AFTER_SCRIPTS = (
    "The page is empty even after its scripts have run. It may need a login or a click; use another source."
)
RENDER_OF_REF = "A ref keeps its text: pass the page's URL to render it."
_LEADS_SHOWN = 3
_URL_CHARACTERS = 240  # A longer URL is not shown in a note.
_WALL_CHARACTERS = 600  # So much of a wall's own text is shown with its error.
_GONE_STATUSES = (401, 404, 410, 451)  # The page was removed or closed. A 403 is as often a bot check, which passes.
# The failures after which the Internet Archive is worth a try, besides a server's own errors.
_ARCHIVED_STATUSES = (403, 404, 408, 410)
_ARCHIVED_CODES = ("timeout", "connection", "dns", "incomplete", "too_many_redirects", "bad_redirect")
_SHELL = "needs_javascript"  # The error code for a page that is empty until its scripts run.
_LEAD_LABELS = {
    "next_page": "Next page",
    "markdown": "Its Markdown is at",
    "spec": "Its API description is at",
    "redirect": "It redirects to",
    "frame": "It shows a frame of",
}


class WallKind(NamedTuple):
    """What is said of one kind of thing that a site shows in place of a page."""

    name: str
    advice: str
    is_temporary: bool = True  # The page is still there, so a saved copy of it does not mislead.
    yields_to_browser: bool = False  # A browser may get the page.
    may_be_archived: bool = False  # The page was public, so the Internet Archive may have it.


# A document that lacks content but has no wall is a shell, so that is the row for None.
WALLS: dict[Wall | None, WallKind] = {
    "bot_check": WallKind("a bot check", "Use another source.", yields_to_browser=True, may_be_archived=True),
    "captcha": WallKind("a CAPTCHA", "Use another source.", may_be_archived=True),
    "consent": WallKind("a cookie consent page", "Use another source, or send its cookie with WEBSUM_HOST_HEADERS."),
    "sign_in": WallKind("a sign-in page", "Use a public source, or send a login with WEBSUM_HOST_HEADERS.", False),
    "not_found": WallKind('a "not found" page', "Check the URL, or search for the page.", False, may_be_archived=True),
    "holding": WallKind("a holding page", "Try again shortly."),
    "menus_only": WallKind("only menus", "Follow one of its links, or use another source.", yields_to_browser=True),
    None: WallKind("a shell that needs JavaScript", "Use another source.", yields_to_browser=True),
}


def reused(seconds: float) -> str:
    return f"Saved copy, {age_in_words(seconds)} old."


def saved_copies(ages: Iterable[float | None]) -> list[str]:
    """Return one note for a reply on many pages, from each one's `Reading.age`."""
    known = [seconds for seconds in ages if seconds is not None]
    if len(known) == 1:
        return [f"1 saved copy, {age_in_words(known[0])} old."]
    return [f"{len(known)} saved copies, up to {age_in_words(max(known))} old."] if known else []


def stands_in(error: WebsumError, seconds: float) -> str:
    if wall_of(error):
        return f"{error.message} This is a saved copy, {age_in_words(seconds)} old."
    cause = f"HTTP {error.http_status}" if error.http_status else error.code.replace("_", " ")
    return f"Download failed ({cause}): saved copy, {age_in_words(seconds)} old."


def saved_copy_is(page: SavedPage) -> str:
    return f"A saved copy, {age_in_words(time.time() - page.seen)} old, is {page.document.ref}."


def says_gone(error: WebsumError) -> str:
    """Return the site's answer, such as "HTTP 404", if it says that the page was removed or closed."""
    if kind := wall_of(error):
        return "" if kind.is_temporary else kind.name
    return f"HTTP {error.http_status}" if error.http_status in _GONE_STATUSES else ""


def is_not_found(error: WebsumError) -> bool:
    """Whether the site says that there is no such page, by its status or in words."""
    return error.http_status in (404, 410) or error.code == "not_found"


def archive_may_help(error: WebsumError) -> bool:
    """Whether a page that failed in this way may once have been public, and so have an archived copy."""
    if kind := wall_of(error):
        return kind.may_be_archived
    # An API knows that a package never existed, and its key or limit has a remedy of its own.
    if not isinstance(error, DownloadError) or error.code.startswith(("no_such", "bad_key", "rate_limited")):
        return False
    status = error.http_status or 0
    is_bot_check = isinstance(error, NeedsBrowserError)
    return is_bot_check or status in _ARCHIVED_STATUSES or status >= 500 or error.code in _ARCHIVED_CODES


def try_archive(url: str) -> str:
    return f"For an archived copy, try fetching {url}"


def not_saved(url: str, is_offline: bool) -> StoreError:
    if not is_offline:
        return StoreError("not_saved", f"{url} is not saved.", "Fetch it first.")
    hint = "Fetch it once without --offline or WEBSUM_OFFLINE; see `websum list`."
    return StoreError("not_saved", f"{url} is not saved, and nothing is downloaded offline.", hint)


def wall(document: Document, remedy: str, *, was_rendered: bool) -> str:
    return f"This is {WALLS[document.wall].name}, not the page's content. {_advice(document, remedy, was_rendered)}"


def wall_error(document: Document, remedy: str, ref: str, *, was_rendered: bool) -> DownloadError:
    kind, ref = WALLS[document.wall], ref and f" ({ref})"
    return DownloadError(
        document.wall or _SHELL,
        f"The site shows {kind.name}{ref} in place of the page.",
        _advice(document, remedy, was_rendered),
        retryable=document.wall == "holding",
        url=without_credentials(document.url),
        body=document.markdown[:_WALL_CHARACTERS].strip(),
    )


def wall_of(error: WebsumError) -> WallKind | None:
    """Return the kind of wall that an error reports, if it reports one."""
    return next((kind for name, kind in WALLS.items() if error.code == (name or _SHELL)), None)


def leads(found: list[Lead]) -> list[str]:
    return [f"{_LEAD_LABELS[lead.kind]}: {_as_one_word(lead.url)}" for lead in found[:_LEADS_SHOWN]]


def _advice(document: Document, remedy: str, was_rendered: bool) -> str:
    kind = WALLS[document.wall]
    if was_rendered or not kind.yields_to_browser:
        return kind.advice
    return f"{kind.advice} A browser may help: {remedy or 'set render.'}"


def _as_one_word(url: str) -> str:
    """Make a URL that a page chose safe to stand outside the fence: short, and without spaces or quotes."""
    shown = quote(without_credentials(url), safe="%/:?#[]@!$&()*+,;=", errors="replace")
    return shown if len(shown) <= _URL_CHARACTERS else 'a long URL, which format="html" shows.'
