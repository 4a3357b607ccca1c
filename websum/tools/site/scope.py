"""Which URLs `crawl` and `map_site` take as pages of a site."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import Field

from websum.core.document import Link
from websum.core.errors import UsageError
from websum.net.secrets import without_credentials
from websum.net.urls import normalize_url, site_key, without_tracking
from websum.tools.arguments import Words

IncludePaths = Annotated[Words, Field(max_length=50, description="Only these paths, such as /docs/*.")]
ExcludePaths = Annotated[Words, Field(max_length=50, description="Not these paths.")]

SYNONYMS = {
    "prompt": "context",
    "query": "context",
    "timeout": "deadline",
    "include": "include_paths",
    "exclude": "exclude_paths",
}

MAX_LINK_LENGTH = 2000
_NO_TEXT = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac|woff2?|ttf|otf|eot"
    r"|zip|t?gz|bz2|xz|zst|7z|rar|tar|exe|msi|dmg|iso|deb|rpm|apk|whl|jar|wasm|css|epub|docx?|xlsx?|pptx?)$",
    re.IGNORECASE,
)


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
    def __init__(self, start: str, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include, self._exclude = list(map(PathPattern, include)), list(map(PathPattern, exclude))
        self._sites: set[str] = set()
        self.land_on(start)

    def land_on(self, url: str) -> None:
        """The start URL may redirect. Where it ends is part of the site too."""
        self._sites.add(site_key(url))
        path = urlsplit(url).path
        parent, _, name = path.rpartition("/")
        self.folder = f"{parent}/" if not name or "." in name else f"{path}/"
        self._folders = [self.folder[: slash.end()] for slash in re.finditer("/", self.folder)]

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
        """The URL to ask for, or "" if `link` is not a page of the site. One that holds a secret is none."""
        try:
            url = normalize_url(without_tracking(link.partition("#")[0]).rstrip("?&"))
        except UsageError:
            return ""
        return url if self.is_on_site(url) and self.allows_path(url) and without_credentials(url) == url else ""


def with_login_of(start: str, url: str) -> str:
    """`url` with the user name and password in `start`, if it has the same origin."""
    first, parts = urlsplit(start), urlsplit(url)
    same_origin = (first.scheme, first.netloc.rpartition("@")[2]) == (parts.scheme, parts.netloc)
    return parts._replace(netloc=first.netloc).geturl() if same_origin and "@" in first.netloc else url


def link_words(link: Link) -> str:
    """What a link says about its page: its label, and the words in its URL."""
    after_host = link.url.split("/", 3)[3:] or [""]
    return link.text[:200] + " " + re.sub(r"\.(?:html?|php|aspx?|md)\b|[/_+=&?#.-]", " ", unquote(after_host[0]))


def cause(code: str) -> str:
    """An error's code in words, for a note. Its message can hold text from the web, such as a redirect's target."""
    return code.replace("http_", "HTTP ").replace("_", " ")
