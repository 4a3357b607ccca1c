"""URLs as people and pages write them, and the credentials that they can hold."""

from __future__ import annotations

import re
from urllib.parse import unquote, urljoin

import httpx

from websum.core.errors import RefusedError, UsageError, WebsumError
from websum.net.addresses import as_address, is_public, is_within

MAX_URL_LENGTH = 16_000
MASK = "***"

_BLANK = " \t\r\n\f\v\xa0\u3000\ufeff\u200b\u200e\u200f"
_PAIRS = ("<>", '""', "''", "``", "()", "“”", "‘’")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,30}):", re.IGNORECASE)
_BARE_WITH_PORT = re.compile(r"[^/?#:]+:\d+(?:[/?#]|$)")
_LOCAL_PATH = re.compile(r"/(?!/)|[.~]+[/\\]|\\|[a-z]:[/\\]", re.IGNORECASE)
_PARTS = re.compile(r"(https?):[/\\]*+([^/\\?#]*+)([^?#]*+)(.*)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::([0-9]{0,5}))?")
_LOCAL_DOMAINS = ("localhost", "local", "internal", "lan", "test", "home.arpa")

_PARAMETER = re.compile(r"(?<=[?&;#])([^=&;?#]++)=([^&;#]++)")
_SECRET_NAME = re.compile(
    r"""(?: (?:access|api|auth|bearer|id|oauth|private|refresh|security|session)? token
          | (?:access|api|app|auth|private|secret|subscription) key (?:id)?
          | (?:api|app|client)? secret | pass(?:word|wd) | pwd | jwt | authorization | credential | sig(?:nature)? )""",
    re.VERBOSE,
)
_SECRET_WHEN_LONG = ("key", "auth")  # `key=name` sorts a table; `key=AIza…` opens an account.


def normalize_url(text: str) -> str:
    """The absolute http(s) URL that `text` means, with its fragment and userinfo."""
    text = _unwrap(text) if len(text) <= MAX_URL_LENGTH else text
    if _LOCAL_PATH.match(text):
        raise UsageError("bad_url", "That is a path, not a URL.", "Give the whole URL: https://example.com/page.")
    try:
        if not _SCHEME.match(text) or _BARE_WITH_PORT.match(text):
            text = f"{_likely_scheme(text)}://{text}"
        return str(parse_url(text))
    except RefusedError as refusal:
        raise UsageError(refusal.code, refusal.message, refusal.hint) from None


def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Read a URL as browsers do, so that the guard and the connection see one and the same host."""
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
    """In ASCII and without a final dot, as settings name hosts."""
    return url.raw_host.decode().rstrip(".")


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def without_credentials(url: str) -> str:
    """`url` as it may be shown and saved: no userinfo, and its tokens masked."""
    url = re.sub(r"^([a-zA-Z]+://)[^/\\?#]*@", r"\1", url)
    path_end = len(re.split(r"[?#]", url, maxsplit=1)[0])
    return url[:path_end] + _PARAMETER.sub(_masked, url[path_end:])


def holds_credentials(url: httpx.URL) -> bool:
    sent = str(url.copy_with(fragment=None))
    return without_credentials(sent) != sent


def _masked(parameter: re.Match[str]) -> str:
    name = re.sub(r"^x-(?:amz|goog)-|^aws|[-_]", "", unquote(parameter[1]).lower())
    secret = _SECRET_NAME.fullmatch(name) or (name in _SECRET_WHEN_LONG and len(parameter[2]) >= 20)
    return f"{parameter[1]}={MASK}" if secret else parameter[0]


def _unwrap(text: str) -> str:
    while True:
        text = text.strip(_BLANK)
        if link := _MARKDOWN_LINK.fullmatch(text):
            text = link[1]
        elif text[:1] + text.rstrip(".,")[-1:] in _PAIRS:
            text = text.rstrip(".,")[1:-1]
        else:
            return text


def _likely_scheme(bare: str) -> str:
    url = parse_url(f"https://{bare}")
    host, address = host_of(url), as_address(host_of(url))
    if re.match(r"[^/?#]*:443(?:[/?#]|$)", bare.lstrip("/")):
        return "https"
    if address is None and "." not in host and host != "localhost" and url.port is None:
        raise _bad_url("it names no site")
    local = not is_public(address) if address else "." not in host or is_within(host, _LOCAL_DOMAINS)
    return "http" if local or url.port == 80 else "https"


def _canonical_place(place: str) -> str:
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
