"""Secrets: which parts of a URL are one, and masking those that a site repeats in its answer.

A parameter is judged by the words in its name together with the look of its value. Both mistakes cost: a secret that
is missed leaks, and a URL that is masked for nothing cannot be cited or saved.
"""

from __future__ import annotations

import base64
import functools
import html
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

if TYPE_CHECKING:
    from websum.core.download import Download
    from websum.settings import Settings

MASK = "***"
_MAX_NESTING = 4  # A URL within a URL's parameter is searched this deep. A deeper one is masked whole.
_MAX_URL_SECRETS = 32  # The most values of one download's URLs that its body is searched for.
_SHORTEST_CREDENTIAL = 4  # A shorter value would match parts of ordinary words.
_SHORTEST_DISTINCTIVE = 8  # From this length on, a value that is not a plain word is unlikely to occur by chance.
_LONG_CREDENTIAL = 12  # From this length on, a credential is masked on every site, whatever it looks like.
_LONGEST_LABEL = 20  # A longer run of words in a header may be a passphrase.
_LONG_CODE = 20  # A random `…_code` of this length is a one-time code. Shorter ones name products and errors.

# These match a name's words, in lower case and joined by spaces: `X-Api-Key` and `xApiKey` are both "x api key".
_PASSWORD = re.compile(r"(?:pass ?(?:word|wd|phrase|code)|\bpwd?)$")
_SECRET = re.compile(
    r"""(?: token | secret | credentials? | signature | authorization | bearer | jwt | \b(?:sig|pass|otp|hmac|tkn)
          | \b(?:creds|psk) | (?:oauth|code)\ ?verifier | protection\ ?bypass | secret\ ?proof
          | (?:j|php|asp)\ ?sess(?:ion)?\ ?id | (?:api|access|secret)\ ?key\ ?id
          | (?:api|access|app|auth|private|secret|subscription|licen[cs]e|consumer|client|master|admin|\brl)\ ?key
          | (?:access|auth|authorization|verification|reset|login|invite|oob|activation|recovery|otp)\ ?code )$""",
    re.VERBOSE,
)
_SESSION = re.compile(r"(?:\bsid|\bsess|session|sess(?:ion)? ?id)$")
_SECRET_IF_RANDOM = re.compile(
    r"""(?: key | auth[nz]? | nonce | cookie | ticket | assertion | bypass | saml\ ?(?:response|art) | vercel\ ?share
          | ^code | (?:confirm|confirmation|device|magic|security|signup)\ ?code
          | \b(?:[cx]srf|sign|sas|pat|tok|access|invite|licen[cs]e|cred|grant|unlock|magic|hdnts|hdnea|[as]k) )$
        | \b(?:token|secret|password|api\ ?key|auth)\b""",
    re.VERBOSE,
)
_APPLICATION_ID = re.compile(r"\bapp(?:lication)? ?id$")  # Some APIs take it as their key. A plain number is public.
_NAMES_A_PLACE = re.compile(  # Such a token or key says where to look, and opens nothing.
    r"""(?: page | paging | pagination | next | prev | previous | continuation | cursor | sync | resumption | max
          | sort | cache | filter )\ ?(?:token|key)$
        | (?: row | partition | primary | foreign | object | public | category | item | topic | doc | document
          | cite | bib )\ ?key$""",
    re.VERBOSE,
)
# A name such as `token_v2` has a suffix.
_NAME_SUFFIX = re.compile(r"(?: (?:v|[0-9]+|value|string|confirm|confirmation))+$")
_NAMES_A_SEGMENT = re.compile(r"(?:token|secret|\bkey|api ?key|password|reset|magic ?link)$")

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|null|none|[01]")
_PUBLIC_VALUE = re.compile(r"[0-9]{1,3}|[A-Z]{2,4}|0x[0-9a-fA-F]{40}")  # A count, a coin's ticker or its address.
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LETTERS_AND_DIGITS = re.compile(r"(?i)(?=.*[0-9])(?=.*[a-z])(?:[0-9a-f]{8,}|\w{13,})")
_INNER_DIGITS = re.compile(r"[0-9][A-Za-z]")
_NO_WORD = re.compile(r"(?i).{23}|[0-9]{12}|[^aeiouy0-9]{6}|q[^ul]\w|[jqxz].*[jqxz].*[jqxz]")

# Secrets that are known by their shape, wherever they stand. Each pattern's last group is masked.
_SHAPES = re.compile(
    r"""(?<![A-Za-z0-9_-]) ( eyJ(?:hbGc|0eXA|raWQ)[\w-]++\.[\w-]{8,}+\.[\w-]*+               # JSON Web Token
          | (?:gh[pousr]|hf|npm|[sr]k_live|[sr]k_test)_[A-Za-z0-9]{24,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
          | sk-(?:[a-z0-9]{2,8}-){0,2}(?=[\w-]{0,20}[A-Z0-9])\w{20}[\w-]*+ | sk-(?:proj|ant)-[\w-]{32,}+
          | xox[abeprs]-[0-9][\w-]{10,}+ | AIza[\w-]{35} | ya29\.[\w-]{20,}+ | pypi-AgE[\w-]{20,}+
          | (?:shpat|shpss|whsec|dop_v1|phx)_[A-Za-z0-9]{24,}+ | tvly-[\w-]{24,}+ | SG\.[\w-]{22}\.[\w-]{43} )
        | /bot[0-9]++(?::|%3[Aa]) ([\w-]++)                                                  # Telegram
        | /services/T[A-Z0-9]++/B[A-Z0-9]++/ (\w++)                                          # Slack
        | /webhooks/[0-9]{6,}+/ ([\w-]{20,}+)                                                # Discord
        | /private- ([0-9a-f]{16,}+)                                                         # Google Calendar
        | (?:infura\.io/v3|alchemy\.com/v2|exchangerate-api\.com/v6)/ ([\w-]{20,}+)
        | \(S\( ([a-z0-9]{20,}+)                                                             # ASP.NET's session
    """,
    re.VERBOSE | re.ASCII,
)
_LOGIN = re.compile(r"(?<=://)[^/\\?#]*@")
_PATH_PARAMETER = re.compile(r"(?<=[;/])([\w.-]++)=([^;/]++)")
_PLAIN_NAME, _LONG_VALUE = re.compile(r"[\w-]{3,40}"), re.compile(r"[\w.~%=+-]{16,}")
_ENCODED_SEGMENT = re.compile(r"(?<=/)(?=[^/]*?%(?:25)*3[ADad])[^/]++")
_PARAMETER = re.compile(r"(?<=[?&;#])([\w.%$:\[\]-]++)=((?:[^&;#]++|;(?![\w-]++=))++)")
_JSON_FIELD = re.compile(r'"([\w.-]++)"\s*+:\s*+"([^"]++)"')

# These are for the secrets that a site repeats. The first two match the words of a header's name.
_CREDENTIAL_HEADER = re.compile(
    r"""(?: auth[nz]? | authenticat\w+ | authori[sz]\w+ | cookie | key | token | secret | pass(?:word|wd|phrase|code)?
          | session | signature | credential | jwt ) (?:s|id)? \b""",
    re.VERBOSE,
)
_DESCRIBES_A_CREDENTIAL = re.compile(r"\b(?:type|mode|method|scheme|provider|realm|user|name|username|email|cache)$")
# Local model servers take any key, and their docs print these, so a page that has one reveals nothing.
_PLACEHOLDER = re.compile(r"(?i)no.?key|not.?needed|required|your.?(?:api|key|token)|placeholder|^token-abc123$")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]*")
_LABEL = re.compile(r"(?:(?:[A-Za-z]++|[0-9]{1,4}+)(?:[-_./ ,;=]++|$))+")  # `us-east-1` and `Europe/Berlin` are labels.
_NEVER_ESCAPED = re.compile(r"[\w.-]+", re.ASCII)  # HTML, JSON and URLs all write these characters as they are.


@functools.lru_cache(256)  # Every step of a read masks the same few URLs.
def without_credentials(url: str) -> str:
    """Return `url` as it may be shown and saved: without a login, and with each secret masked."""
    return _masked(url, _MAX_NESTING)


def is_secret(name: str, value: str) -> bool:
    """Whether a parameter, as it stands in a URL, holds a secret."""
    words, value = _words(name), unquote(value)
    if _SWITCH.fullmatch(value) or _NAMES_A_PLACE.search(words):
        return False
    if _PASSWORD.search(words):
        return True
    if _PUBLIC_VALUE.fullmatch(value):
        return False
    if _SECRET.search(words) or (words.endswith("auth") and not re.fullmatch(r"[a-z_-]{1,10}[0-9]?", value)):
        return True
    may_be_secret = (
        _SESSION.search(words)
        or _SECRET_IF_RANDOM.search(words)
        or (_APPLICATION_ID.search(words) and not value.isdigit())
        or (words.endswith("code") and len(value) >= _LONG_CODE and value.isascii() and " " not in value)
    )
    return bool(may_be_secret) and _looks_random(value)


def is_session(name: str, value: str) -> bool:
    """Whether a parameter only tells a site which visitor asks. The page is the same without it."""
    words = _words(name)
    return bool(_SESSION.search(words)) and (bool(_SECRET.search(words)) or _looks_random(unquote(value)))


class Echoes:
    """Masks the secrets that a site's answer may repeat: those in the settings, and those in the `urls` asked for.

    Masking an ordinary word would change what a page says. So a value that could stand in a page by chance is masked
    only in the answer to a request that carried it.
    """

    def __init__(self, settings: Settings, urls: Sequence[str] = ()) -> None:
        in_urls = [value for url in urls for value in _secrets_in(url)][-_MAX_URL_SECRETS:]
        hosts = {(urlsplit(url).hostname or "").rstrip(".") for url in urls}
        values = {*_configured_secrets(settings, hosts), *filter(_is_distinctive, in_urls)}
        self._spellings = sorted({each for value in values for each in _spellings(value)}, key=len, reverse=True)
        self._in_urls = {*in_urls}
        self._names = {found[1] for url in urls for found in _PARAMETER.finditer(url) if is_secret(found[1], found[2])}

    def __bool__(self) -> bool:
        """Whether `mask` has anything to look for."""
        return bool(self._spellings)

    def mask(self, text: str, *, keep_length: bool = False) -> str:
        """Mask each secret in a text. With `keep_length`, offsets into the text still hold."""
        for spelling in self._spellings:
            text = text.replace(spelling, "*" * len(spelling) if keep_length else MASK)
        return text

    def mask_error(self, text: str) -> str:
        """Mask the text of an error. It is not quoted as a page is, so even short values from the URLs go."""
        text = self.mask(text)
        for value in sorted(self._in_urls, key=len, reverse=True):
            text = text.replace(value, MASK) if len(value) >= _SHORTEST_CREDENTIAL else text
        return text

    def mask_download(self, download: Download) -> Download:
        """Mask a download's body, and the headers and URL that are saved with it."""
        body = download.body
        for spelling in self._spellings:
            body = body.replace(spelling.encode(errors="replace"), MASK.encode())
        for name in sorted(self._names)[:_MAX_URL_SECRETS]:
            body = re.sub(rb"(%b=)([\w.~%%+/=-]++)" % re.escape(name.encode()), self._mask_parameter, body)
        return replace(
            download,
            body=body,
            url=self.mask(download.url),
            fragment=self.mask(download.fragment),
            content_type=self.mask(download.content_type),
            etag=self.mask(download.etag),
            last_modified=self.mask(download.last_modified),
        )

    def _mask_parameter(self, found: re.Match[bytes]) -> bytes:
        """Mask a link's parameter if it has the value that was sent, or is another signature or token like it."""
        name, value = found[1][:-1].decode(), unquote(found[2].decode())
        is_parameter = found.string.endswith((b"?", b"&", b";", b"\\u0026"), 0, found.start())
        is_like_it = _SECRET.search(_words(name)) and _looks_random(value)
        return found[1] + MASK.encode() if is_parameter and (value in self._in_urls or is_like_it) else found[0]


def _configured_secrets(settings: Settings, hosts: set[str]) -> Iterator[str]:
    """Yield the values of the settings that are masked in an answer from `hosts`."""
    credentials = [value.get_secret_value() for _, value in settings if hasattr(value, "get_secret_value")]
    credentials += [each for name, url in settings if name.endswith("_url") and url for each in _secrets_in(url)]
    for host, name, header in settings.private_headers():
        for value, is_credential in _header_values(name, header.get_secret_value().strip()):
            if _looks_random(value) or (host in hosts and _may_be_secret(value, is_credential)):
                yield value
            elif is_credential:
                credentials.append(value)
    for value in credentials:
        if (len(value) >= _LONG_CREDENTIAL or _looks_random(value)) and not _PLACEHOLDER.search(value):
            yield value


def _header_values(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """Yield each value in a header that a site may repeat on its own, and whether its name marks a credential."""
    if name.lower() == "cookie":
        for cookie, _, content in (pair.strip().partition("=") for pair in value.split(";")):
            yield content.strip('"'), is_secret(cookie, content) or bool(_SESSION.search(_words(cookie)))
    elif name.lower().endswith("authorization"):
        scheme, _, token = value.rpartition(" ")
        yield token, True
        if scheme.lower() == "basic":
            with suppress(ValueError):
                yield base64.b64decode(token).decode().partition(":")[2], True
    else:
        words = _words(name)
        yield value, bool(_CREDENTIAL_HEADER.search(words)) and not _DESCRIBES_A_CREDENTIAL.search(words)


def _may_be_secret(value: str, is_credential: bool) -> bool:
    """Whether a header's value that does not look generated is masked on the site that it is sent to."""
    if is_credential:
        return len(value) >= _SHORTEST_CREDENTIAL and not _SWITCH.fullmatch(value)
    return _is_distinctive(value) and not (len(value) <= _LONGEST_LABEL and _LABEL.fullmatch(value))


def _secrets_in(url: str) -> list[str]:
    """Return the values that `without_credentials` takes out of a URL. A login counts as its password and header."""
    bare = _LOGIN.sub("", url, count=1)
    shown = set(_pieces(without_credentials(bare)))
    values = [unquote(piece) for piece in dict.fromkeys(_pieces(bare)) if piece not in shown]
    if login := _LOGIN.search(url):
        user, _, password = (unquote(part) for part in login[0][:-1].partition(":"))
        values += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
    return values


def _pieces(url: str) -> list[str]:
    """Cut a URL at its delimiters, as it is written and after each decoding."""
    return re.findall(r'[^/?&;#=:@"]+', f"{url}/{unquote(url)}/{unquote(unquote(url))}")


def _spellings(value: str) -> set[str]:
    """Return the ways in which a page, its JSON, its links or its Markdown may write a value."""
    escaped = json.dumps(value)[1:-1]
    spellings = {value, quote(value, safe=""), html.escape(value), escaped, escaped.replace("/", "\\/")}
    spellings.add(value.replace("_", "\\_"))
    # Whatever else escapes the value leaves these runs whole.
    return spellings | {run for run in _NEVER_ESCAPED.findall(value) if _looks_random(run)}


def _is_distinctive(value: str) -> bool:
    """Whether a value is unlikely to stand in a page by chance."""
    return len(value) >= _SHORTEST_DISTINCTIVE and not _PLAIN_WORD.fullmatch(value)


def _masked(text: str, nesting: int) -> str:
    """Mask a URL's query, login and path in turn, and then the secrets that are known by their shape."""

    def parameter(found: re.Match[str]) -> str:
        return _with_last_group(found, MASK if is_secret(found[1], found[2]) else _masked_inside(found[2], nesting))

    path = re.split(r"[?#]", text, maxsplit=1)[0]
    rest = _PARAMETER.sub(parameter, text[len(path) :])
    path = _PATH_PARAMETER.sub(parameter, _LOGIN.sub("", path))
    path = _ENCODED_SEGMENT.sub(lambda found: _masked_inside(found[0], nesting), path)
    return _SHAPES.sub(lambda found: _with_last_group(found, MASK), _masked_segments(path + rest))


def _masked_inside(value: str, nesting: int) -> str:
    """Mask the secrets within a value that is a URL, a query or JSON of its own, percent-encoded or not."""
    if not re.search(r"[=/%:]", value):
        return value
    if not nesting:
        return MASK if re.search(r"[=@]|%(?:25)*(?:3[Dd]|40)", value) else value
    decoded = unquote(value)
    lead = "?" if re.match(r"[\w.-]++=", decoded) else ""
    masked = _masked(lead + decoded, nesting - 1).removeprefix(lead)
    masked = _JSON_FIELD.sub(lambda f: _with_last_group(f, MASK) if is_secret(f[1], f[2]) else f[0], masked)
    if masked != unquote(masked) and masked == decoded:  # It is encoded more than once.
        masked = _masked_inside(decoded, nesting - 1)
    if masked == decoded:
        return value
    return masked if decoded == value else quote(masked, safe="*+")


def _masked_segments(text: str) -> str:
    """Mask a segment that the one before it names as a secret, such as the last in `/reset-password/3f9a…`."""
    segments = text.split("/")
    for at, (name, segment) in enumerate(itertools.pairwise(segments.copy()), 1):
        if not ((value := _LONG_VALUE.match(segment)) and _PLAIN_NAME.fullmatch(name)):
            continue
        is_named = _NAMES_A_SEGMENT.search(words := _words(name)) and not _NAMES_A_PLACE.search(words)
        if is_named and _looks_random(value[0]) and not _PUBLIC_VALUE.fullmatch(value[0]):
            segments[at] = MASK + segment[value.end() :]
    return "/".join(segments)


def _with_last_group(found: re.Match[str], text: str) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + text + found.string[end : found.end()]


def _words(name: str) -> str:
    """Return a name's words in lower case, joined by spaces."""
    return _NAME_SUFFIX.sub("", " ".join(_WORDS.findall(unquote(name[-120:]))).lower())


def _looks_random(value: str) -> bool:
    """Whether a value looks generated. `ISSUE-12` and `spring.datasource.url` do not, being words and short numbers."""
    value = value[:200]
    if _UUID.search(value) or _is_scrambled_case(value):
        return True
    pieces = re.findall(r"[A-Za-z0-9]+", value)
    random = sum(len(piece) for piece in pieces if _is_random_piece(piece))
    return random >= 8 and 3 * random >= sum(map(len, pieces))


def _is_scrambled_case(value: str) -> bool:
    """Whether the letters change case as often as in Base64, which is far more often than in camelCase."""
    changes = len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", value))
    return len(value) >= 12 and changes >= 3 and 6 * changes >= len(value)


def _is_random_piece(piece: str) -> bool:
    words = _WORDS.findall(piece)
    if len(words) >= 3 and (len(piece) < 3 * len(words) or _INNER_DIGITS.search(piece)):
        return True
    return any(map(_NO_WORD.search, words)) or bool(_LETTERS_AND_DIGITS.fullmatch(piece))
