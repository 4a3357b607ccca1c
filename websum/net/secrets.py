"""The one judge of what in a URL is a secret. It goes by the words in a name together with the look of its value.

Both mistakes cost: a secret that is missed leaks, and a URL that is masked for nothing cannot be cited or saved.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

MASK = "***"
_MAX_NESTING = 4

# These match a name's words, in lower case and joined by spaces: `X-Api-Key` and `xApiKey` are both "x api key".
_PASSWORD = re.compile(r"(?:pass ?(?:word|wd|phrase|code)|\bpwd?)$")
_SECRET = re.compile(
    r"""(?: token | secret | credentials? | signature | authorization | bearer | jwt | \b(?:sig|pass|otp|hmac|tkn)
          | (?:j|php|asp)\ ?sess(?:ion)?\ ?id | (?:api|access|secret)\ ?key\ ?id
          | (?:api|access|app|auth|private|secret|subscription|licen[cs]e|consumer|client|master|admin|\brl)\ ?key
          | (?:access|auth|authorization|verification|reset|login|invite)\ ?code )$""",
    re.VERBOSE,
)
_SESSION = re.compile(r"(?:\bsid|\bsess|session|sess(?:ion)? ?id)$")
_SECRET_IF_RANDOM = re.compile(
    r"""(?: key | auth | nonce | cookie | ticket | assertion | saml\ ?response | ^code | ^appid
          | \b(?:[cx]srf|sign|sas|pat|tok|access|invite|licen[cs]e) )$
        | \b(?:token|secret|password|api\ ?key|auth)\b""",
    re.VERBOSE,
)
_NAMES_A_PLACE = re.compile(  # Such a token or key says where to look, and opens nothing.
    r"""(?: page | paging | pagination | next | prev | previous | continuation | cursor | sync | resumption | max
          | sort | cache | project | issue | space | row | partition | primary | foreign | object | public | search
          | filter | group | category | item | topic | doc | document | cite | bib )\ ?(?:token|key)$""",
    re.VERBOSE,
)
_AFTERTHOUGHT = re.compile(r"(?: (?:v|[0-9]+|value|string|confirm|confirmation))+$")  # `token_v2`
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
          | xox[abeprs]-[0-9][\w-]{10,}+ | AIza[\w-]{35} | ya29\.[\w-]{20,}+ | pypi-AgE[\w-]{20,}+ )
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


def without_credentials(url: str) -> str:
    """`url` as it may be shown and saved: no login, and each secret masked. Any other URL comes back unchanged."""
    return _masked(url, _MAX_NESTING)


def without_echoes(text: str, url: str, secrets: Iterable[str] = ()) -> str:
    """`text`, which answers a request for `url`, without that URL's secrets or the others that were sent."""
    shown = set(_pieces(without_credentials(url)))
    sent = {*(piece for piece in _pieces(url) if piece not in shown), *(s.split()[-1] for s in secrets if s.strip())}
    for secret in sorted(sent, key=len, reverse=True):
        if len(secret) >= 4:  # Shorter ones would match ordinary words.
            text = text.replace(secret, MASK)
    return text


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
    return bool(_SESSION.search(words) or _SECRET_IF_RANDOM.search(words)) and _looks_random(value)


def is_session(name: str, value: str) -> bool:
    """Whether a parameter only tells a site which visitor asks. The page is the same without it."""
    words = _words(name)
    return bool(_SESSION.search(words)) and (bool(_SECRET.search(words)) or _looks_random(unquote(value)))


def _pieces(url: str) -> list[str]:
    return re.findall(r'[^/?&;#=:@"]+', f"{url}/{unquote(url)}/{unquote(unquote(url))}")


def _masked(text: str, nesting: int) -> str:
    def parameter(found: re.Match[str]) -> str:
        return _with_last_group(found, MASK if is_secret(found[1], found[2]) else _masked_inside(found[2], nesting))

    path = re.split(r"[?#]", text, maxsplit=1)[0]
    rest = _PARAMETER.sub(parameter, text[len(path) :])
    path = _PATH_PARAMETER.sub(parameter, _LOGIN.sub("", path))
    path = _ENCODED_SEGMENT.sub(lambda found: _masked_inside(found[0], nesting), path)
    return _SHAPES.sub(lambda found: _with_last_group(found, MASK), _masked_segments(path + rest))


def _masked_inside(value: str, nesting: int) -> str:
    """A value may be a URL, a query or JSON of its own, percent-encoded or not."""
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
    """A segment such as the last in `/reset-password/3f9a…`, which the one before it names."""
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
    return _AFTERTHOUGHT.sub("", " ".join(_WORDS.findall(unquote(name[-120:]))).lower())


def _looks_random(value: str) -> bool:
    """Whether most of it is not words and short numbers, as `ISSUE-12` and `spring.datasource.url` are."""
    value = value[:200]
    if _UUID.search(value) or _is_scrambled_case(value):
        return True
    pieces = re.findall(r"[A-Za-z0-9]+", value)
    random = sum(len(piece) for piece in pieces if _is_random_piece(piece))
    return random >= 8 and 3 * random >= sum(map(len, pieces))


def _is_scrambled_case(value: str) -> bool:
    """Base64 changes case far more often than camelCase does."""
    changes = len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", value))
    return len(value) >= 12 and changes >= 3 and 6 * changes >= len(value)


def _is_random_piece(piece: str) -> bool:
    words = _WORDS.findall(piece)
    if len(words) >= 3 and (len(piece) < 3 * len(words) or _INNER_DIGITS.search(piece)):
        return True
    return any(map(_NO_WORD.search, words)) or bool(_LETTERS_AND_DIGITS.fullmatch(piece))
