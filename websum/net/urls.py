"""URLs as people and pages write them, and which of them are the same page or the same site."""

from __future__ import annotations

import base64
import functools
import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlencode, urljoin

from websum.core.errors import RefusedError, UsageError, WebsumError
from websum.net.addresses import LOCAL_DOMAINS, as_address, is_public, is_within, public_suffixes
from websum.net.secrets import is_session
from websum.net.secrets import without_credentials as without_credentials

if TYPE_CHECKING:
    import httpx

MAX_URL_LENGTH = 16_000

_BLANK = " \t\r\n\f\v\xa0\u3000\ufeff\u200b\u200e\u200f"
_PAIRS = ("<>", '""', "''", "``", "()", "“”", "‘’")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,30}):", re.IGNORECASE)
_BARE_WITH_PORT = re.compile(r"[^/?#:]+:\d+(?:[/?#]|$)")
_LOCAL_PATH = re.compile(r"/(?!/)|[.~]+[/\\]|\\|[a-z]:[/\\]", re.IGNORECASE)
_PARTS = re.compile(r"(https?):[/\\]*+([^/\\?#]*+)([^?#]*+)(.*)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::([0-9]{0,5}))?")
_INDEX_FILE = re.compile(r"/(?:index\.html?)?$")
_TRACKING = re.compile(
    r"(?:utm_\w+|gclid|fbclid|[gw]braid|dclid|msclkid|yclid|twclid|mc_[ce]id|srsltid|ref_src|igshid|_hs(?:enc|mi)"
    r"|mkt_tok|_ga|_gl|\.tsrc|[no]cid|__source|guccounter|guce_referrer\w*)=.*|source=feed\w*",
    re.IGNORECASE,
)
_TRACKED_BY_MOD = ("wsj.com", "marketwatch.com", "barrons.com")  # Elsewhere `mod` chooses the page, as in forums.


def normalize_url(text: str) -> str:
    """Return the absolute http(s) URL that `text` means, with its fragment and userinfo."""
    text = _unwrap(text) if len(text) <= MAX_URL_LENGTH else text
    if _LOCAL_PATH.match(text):
        raise UsageError("bad_url", "That is a path, not a URL.", "Give the whole URL: https://example.com/page.")
    try:
        if not _SCHEME.match(text) or _BARE_WITH_PORT.match(text):
            text = f"{_likely_scheme(text)}://{text}"
        return str(parse_url(text))
    except RefusedError as refusal:
        raise UsageError(refusal.code, refusal.message, refusal.hint) from None


@functools.lru_cache(256)  # Every step of a read parses the same URL, and httpx is slow at it.
def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Read a URL as browsers do, so that the guard and the connection see one and the same host."""
    import httpx

    if len(text) > MAX_URL_LENGTH:
        raise _bad_url(f"it is longer than {MAX_URL_LENGTH:,} characters")
    text = re.sub(r"[\t\r\n]", "", text.strip())
    try:
        text = urljoin(str(base), text) if base else text
        if not (parts := _PARTS.fullmatch(text)):
            raise _bad_scheme(text)
        scheme, authority, path, rest = parts.groups()
        userinfo, at, place = authority.rpartition("@")
        path = path.replace("\\", "/") or "/"
        url = httpx.URL(f"{scheme.lower()}://{userinfo}{at}{_canonical_place(place)}{path}{rest}")
        return url.copy_with(raw_path=url.raw_path) if "/." in path else url  # `/a/..` must end as `/`, not empty.
    except (ValueError, httpx.InvalidURL):
        raise _bad_url("it holds characters that a URL cannot") from None


def host_of(url: httpx.URL) -> str:
    """Return the host in ASCII and without a final dot, as settings name hosts."""
    return url.raw_host.decode().rstrip(".")


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def as_requested(url: httpx.URL) -> httpx.URL:
    """Return `url` without its login and its fragment, neither of which is part of a request's target."""
    return url.copy_with(userinfo=b"", fragment=None) if url.userinfo or "#" in str(url) else url


def login_header(url: httpx.URL) -> dict[str, str]:
    """Return the header that sends the `name:password@` of `url`, if it has one."""
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    return {"Authorization": f"Basic {login}"} if url.userinfo else {}


def holds_credentials(url: httpx.URL) -> bool:
    """Whether a request for `url` sends a login or a secret parameter."""
    sent = str(url).partition("#")[0]
    return without_credentials(sent) != sent


def host_in(url: str) -> str:
    """Return the host of an http(s) URL, as `host_of` gives it, or "" for any other text."""
    return _place(url)[0]


def site_key(url: str) -> str:
    """Return text that is equal for URLs on one site.

    http and https are one site, and so are a domain and its `www.`.
    """
    host, port = _place(url)
    if host.startswith("www.") and public_suffixes().privatesuffix(host) != host:  # Anyone may own www.herokuapp.com.
        host = host.removeprefix("www.")
    return host if port in ("", "80", "443") else f"{host}:{port}"


def owner_domain(url: str) -> str:
    """Return the domain that one owner holds, by the public suffix list: python.org for docs.python.org."""
    host = host_in(url)
    return host if as_address(host) else public_suffixes().privatesuffix(host) or host


def page_key(url: str) -> str:
    """Return text that is equal for URLs that differ only in scheme, `www.`, fragment, tracking or a final slash."""
    if not ((site := site_key(url)) and (parts := _PARTS.fullmatch(without_tracking(url.strip())))):
        return url
    query = sorted(parse_qsl(parts[4].partition("#")[0][1:], keep_blank_values=True))
    return f"{site}{_INDEX_FILE.sub('', unquote(parts[3]))}?{urlencode(query, errors='replace')}"


def without_tracking(url: str) -> str:
    """Return `url` without the parameters that only say who asks, or from where. All else stays as it is spelt."""
    if "=" not in url:
        return url
    address, hash_sign, fragment = url.partition("#")
    path, _, query = address.partition("?")
    path = re.sub(r";(\w++)=([^;/]*+)", lambda found: "" if is_session(found[1], found[2]) else found[0], path)
    pairs = [pair for pair in query.split("&") if not _TRACKING.fullmatch(pair)]
    pairs = [pair for pair in pairs if not is_session(*pair.partition("=")[::2])]
    if "mod=" in query and is_within(host_in(url), _TRACKED_BY_MOD):
        pairs = [pair for pair in pairs if not pair.startswith("mod=")]
    return path + (f"?{'&'.join(pairs)}" if any(pairs) else "") + hash_sign + fragment


def _place(url: str) -> tuple[str, str]:
    """Return host and port as `parse_url` reads them, at a fraction of its cost: a sitemap lists 50,000 URLs."""
    try:
        parts = _PARTS.fullmatch(url.strip())
        place = _HOST_AND_PORT.fullmatch(_canonical_place(parts[2].rpartition("@")[2])) if parts else None
    except (UsageError, ValueError):
        place = None
    return (place[1].strip("[]").rstrip("."), place[2] or "") if place else ("", "")


def _unwrap(text: str) -> str:
    """Take off the spaces, quotes, brackets or Markdown link syntax around a pasted URL."""
    while True:
        text = text.strip(_BLANK)
        if link := _MARKDOWN_LINK.fullmatch(text):
            text = link[1]
        elif text[:1] + text.rstrip(".,")[-1:] in _PAIRS:
            text = text.rstrip(".,")[1:-1]
        else:
            return text


def _likely_scheme(bare: str) -> str:
    """Return the scheme for a URL that was typed without one: http for a local host or port 80, and otherwise https."""
    url = parse_url(f"https://{bare}")
    host, address = host_of(url), as_address(host_of(url))
    if re.match(r"[^/?#]*:443(?:[/?#]|$)", bare.lstrip("/")):
        return "https"
    if address is None and "." not in host and host != "localhost" and url.port is None:
        raise _bad_url("it names no site")
    local = not is_public(address) if address else "." not in host or is_within(host, LOCAL_DOMAINS)
    return "http" if local or url.port == 80 else "https"


@functools.lru_cache(256)
def _canonical_place(place: str) -> str:
    """Return one spelling for `host:port`: lower case, international names in ASCII, addresses in their usual form."""
    found = _HOST_AND_PORT.fullmatch(place.strip())
    if not found or (found[2] and not 0 < int(found[2]) < 65536):
        raise _bad_url("its port is not a number from 1 to 65535")
    host, port = unquote(found[1]).lower(), f":{found[2]}" if found[2] else ""
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    if address := as_address(host.strip("[]").removesuffix(".")):
        return f"[{address}]{port}" if address.version == 6 else f"{address}{port}"
    if len(host) > 254 or not re.fullmatch(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?", host):
        raise _bad_url("its host name is missing or malformed")
    return host + port


def _bad_url(reason: str) -> UsageError:
    return UsageError("bad_url", f"That is not a URL: {reason}.", "Give one such as https://example.com/page.")


def _bad_scheme(text: str) -> WebsumError:
    if not (scheme := _SCHEME.match(text)):
        return _bad_url("it does not start with http:// or https://")
    # In `name:password@host`, what looks like a scheme is half of a login.
    named = "That scheme" if re.match(r"[^/]*@", text) else f"The scheme {scheme[1].lower()}:"
    return RefusedError("bad_scheme", f"{named} is not supported; only http and https are.", "Give an http(s) URL.")
