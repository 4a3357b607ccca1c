"""Which URLs count as pages of a site: its host, its version and language, and never a link that may act."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from websum.core.errors import UsageError
from websum.net.secrets import without_credentials
from websum.net.urls import normalize_url, site_key, without_tracking

MAX_LINK_LENGTH = 2000
_NO_TEXT = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac|woff2?|ttf|otf|eot"
    r"|zip|t?gz|bz2|xz|zst|7z|rar|tar|exe|msi|dmg|iso|deb|rpm|apk|whl|jar|wasm|css|epub|docx?|xlsx?|pptx?)$",
    re.IGNORECASE,
)

_VERSION = re.compile(r"v?\d{1,2}(?:\.(?:\d+|x)){0,3}|stable|latest|current|dev|devel|next|nightly|beta|main|master")
# Codes that are also common folder names, such as `go`, `js`, `id` and `ml`, are left out.
_LANGUAGE = re.compile(
    r"(?:ar|bg|bn|ca|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|it|ja|ko|nb|nl|pl|pt|ro|ru|sk|sv|th|tr|uk|vi|zh)"
    r"(?:[-_](?:[a-z]{2}|han[st]))?"
)
_LANGUAGE_ELSEWHERE = re.compile(
    rf"(?:\.|[?&](?:hl|lang|language|locale)=)({_LANGUAGE.pattern})(?:\.html?$|&|(?<!\...)$)"
)
# After one of these folders, a number names an item and not a version of the site.
_NUMBERS_ITEMS = re.compile(r"releases?|releaselog|changelog|whatsnew|news|blog|issues|pull|page|posts?|\d{4}")

_ENDS_SESSION = re.compile(r"(?:^|[/=?&_.-])(?:(?:log|sign)[-_]?(?:out|off)|unsubscribe)(?:$|[/?&=]|\.(?!html?$|md$))")
_ACTION = (
    "(?:delete|remove|destroy|purge|cancel|revoke|reset|disable|deactivate|approve|reject|confirm|accept|subscribe"
    "|(?:up|down)?vote|(?:un)?(?:like|follow|watch)|edit|rollback|checkout|add[-_]?to[-_]?cart)"
)
_ACTION_IN_QUERY = re.compile(rf"(?:^|&)(?:\w*(?:action|do|cmd|op|act|task|method)={_ACTION}|{_ACTION}(?:=|&|$))")
_ONE_TIME_KEY = re.compile(r"(?:^|&)\w*(?:nonce|csrf|xsrf|sesskey)\w*=")
_ACTION_IN_PATH = re.compile(
    rf"/{_ACTION}(?:[-_]?(?:account|user|item|post|comment|all))?(?:/|$|\.(?:php|aspx?|cgi|do)$)"
)
# A manual has pages about `delete` and `remove`, under a folder such as these.
_MANUAL_FOLDER = re.compile(r"/(?:docs?|documentation|ref|reference|manual|guides?|man|library|commands?|cli|wiki)/")
_ITEM_NUMBER = re.compile(r"/(?:\d{3,}|[0-9a-f-]{16,})(?:/|$)")


class PathPattern:
    """The start of a path, in which `*` stands for anything and a final `$` for the end, as in robots.txt."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"^\^?(?:https?://[^/]*)?", "", unquote(text).strip("\"'").lower())
        text = text.replace(".*", "*").replace("\\", "")  # Other crawlers take regular expressions.
        self._anchored = text.endswith("$")
        text = text.removesuffix("$")
        self._pieces = (text if text.startswith(("/", "*")) else f"*/{text}").split("*")

    def matches(self, path: str) -> bool:
        first, *rest = self._pieces
        if not path.startswith(first):
            return False
        position = len(first)
        for piece in rest:
            if (position := path.find(piece, position)) < 0:
                return False
            position += len(piece)
        return not self._anchored or (path.endswith(rest[-1]) if rest else path == first)


class SiteScope:
    """The pages that may be read from a start URL."""

    def __init__(
        self,
        start: str,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        *,
        one_edition: bool = False,
        any_host: bool = False,
    ) -> None:
        """`one_edition` keeps to the start's version and language. `any_host` allows its links to other sites too."""
        self._include, self._exclude = list(map(PathPattern, include)), list(map(PathPattern, exclude))
        self._one_edition, self._any_host = one_edition, any_host
        self._sites: set[str] = set()
        self.land_on(start)

    def land_on(self, url: str) -> None:
        """Take `url` as the start, as after a redirect. The hosts of earlier starts stay part of the site."""
        self._sites.add(site_key(url))
        path = urlsplit(url).path
        parent, _, name = path.rpartition("/")
        is_file = "." in name and not _VERSION.fullmatch(name)
        self.folder = f"{parent}/" if not name or is_file else f"{path}/"
        self._folders = [self.folder[: slash.end()] for slash in re.finditer("/", self.folder)]
        self._language = _language_of(url)
        place, self.version = _version_in(self.folder)
        # Documentation that shares a host keeps its lists in the folder of its version, or else in its own.
        self.root = self._folders[place + 1] if self.version else self.folder

    def is_on_site(self, url: str) -> bool:
        return site_key(url) in self._sites

    def distance(self, url: str) -> int:
        """How many folders up from the start's one must go to reach `url`."""
        path = f"{urlsplit(url).path}/"
        return sum(not path.startswith(folder) for folder in self._folders)

    def allows_path(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
        except ValueError:
            return False
        if len(url) > MAX_LINK_LENGTH or _NO_TEXT.search(parts.path):
            return False
        path = unquote((parts.path or "/") + (f"?{parts.query}" if parts.query else "")).lower()
        included = not self._include or any(pattern.matches(path) for pattern in self._include)
        return included and not any(pattern.matches(path) for pattern in self._exclude)

    def page_url(self, link: str) -> str:
        """The URL to ask for, or "" if `link` is not a page of the site."""
        is_own = self.is_on_site(link)
        url = safe_url(link) if is_own or (self._any_host and site_key(link)) else ""
        return url if url and self.allows_path(url) and (not is_own or self.is_same_edition(url)) else ""

    def is_same_edition(self, url: str) -> bool:
        """Whether `url` is of the version and language that the start names. A start that names neither allows any."""
        if not self._one_edition:
            return True
        language = _language_of(url)
        if language and self._language and language != self._language:
            return False
        path = urlsplit(url).path
        if not self.version or f"{path}/".startswith(self.root):
            return True
        # /docs/v2/ and /api/v2/ are one edition, but /serde/latest/ and /tokio/latest/ are two projects.
        return self.version[-1].isdigit() and _version_in(path)[1] == self.version

    def is_side_edition(self, url: str) -> bool:
        """Whether `url` names a translation or a version that is not the current one, where the start named none."""
        if not self._language and _language_of(url)[:2] not in ("", "en"):
            return True
        return not self.version and _version_in(urlsplit(url).path)[1] not in ("", "stable", "latest", "current")


def safe_url(link: str) -> str:
    """Return `link` as websum may request it unasked, or "" if it is malformed, holds a secret or may act."""
    try:
        url = normalize_url(without_tracking(link.partition("#")[0]).rstrip("?&"))
    except UsageError:
        return ""
    return url if without_credentials(url) == url and not _may_act(url) else ""


def is_edition(folder_name: str) -> bool:
    """Whether a folder's name is that of a version or a language."""
    return bool(_VERSION.fullmatch(folder_name.lower()) or _LANGUAGE.fullmatch(folder_name.lower()))


def with_login_of(start: str, url: str) -> str:
    """Give `url` the user name and password in `start`, if both have the same origin."""
    first, parts = urlsplit(start), urlsplit(url)
    same_origin = (first.scheme, first.netloc.rpartition("@")[2]) == (parts.scheme, parts.netloc)
    return parts._replace(netloc=first.netloc).geturl() if same_origin and "@" in first.netloc else url


def _may_act(url: str) -> bool:
    """Whether a GET of `url` may sign out, delete or otherwise change something, as on some sites it does."""
    parts = urlsplit(unquote(url).lower())
    path, query = parts.path, parts.query
    if _ENDS_SESSION.search(query) or _ACTION_IN_QUERY.search(query) or _ONE_TIME_KEY.search(query):
        return True
    if not (action := _ENDS_SESSION.search(path) or _ACTION_IN_PATH.search(path)):
        return False
    return bool(query or _ITEM_NUMBER.search(path) or not _MANUAL_FOLDER.search(path, 0, action.start() + 1))


def _version_in(path: str) -> tuple[int, str]:
    """The first folder of `path` that names a version, with its place among the folders, or (0, "")."""
    folders = path.lower().split("/")[:-1]
    for place, name in enumerate(folders[1:]):
        if _NUMBERS_ITEMS.fullmatch(name):
            break
        if _VERSION.fullmatch(name):
            return place, name
    return 0, ""


def _language_of(url: str) -> str:
    """The language that a URL names in a folder, as in /de/, in its file's name or in its query."""
    parts = urlsplit(url.lower())
    if named := _LANGUAGE_ELSEWHERE.search(f"{parts.path}?{parts.query}".rstrip("?")):
        return named[1].replace("_", "-")
    folders = parts.path.split("/")[1:5]
    return next((name.replace("_", "-") for name in folders if _LANGUAGE.fullmatch(name)), "")
