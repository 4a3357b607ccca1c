"""The article in a page's JSON-LD, or in the state that its scripts were to draw it from."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any, NamedTuple

from websum.convert.html.dom import Dom, Rules
from websum.convert.html.metadata import as_list
from websum.convert.html.rich_text import as_html, size_of

MIN_ARTICLE = 200  # Bytes of text.
MAX_VALUES = 300_000  # Looked at in one page's state.
_MAX_ASSIGNMENTS = 20

_ASSIGNED = re.compile(
    r"""(?:__\w+|[dD]ata|[sS]tate|STATE|Response|[cC]ontext)["'\]]{0,2}\s*=\s*(?:JSON\.parse\()?(?=[{\["])"""
)
_FLIGHT_CHUNK = re.compile(r"__next_f\.push\(\[1,\s*(?=\")")
_FLIGHT_ROW = re.compile(rb"[0-9a-f]*:(?:T([0-9a-f]{1,8}),)?")
_BODY_KEY = re.compile(
    r"(?i)(?:body|content|html|markdown|mdx?|text|blocks|story|rendered|transcript)(?:_?(?:html|raw|json))?$"
)
_ELSEWHERE_KEY = re.compile(
    r"(?i)i18n|locale|translat|^messages|dictionar|cookie|consent|legal|terms|privacy|footer|menu|navig|related|recommend"
    r"|comments|popular|trending|^(?:next|prev|previous)(?:_?(?:post|article))?$|prompt|config|settings|banner|modal"
)
_PAID_KEY = re.compile(
    r"(?i)(?:is_?|has_?|requires_?)?(?:paid|premium|paywall(?:ed)?|locked|(?:subscri\w+|members?)_?only|subscription)"
)
_ACCESS_KEY = re.compile(r"(?i)audience|access(?:_?(?:level|type))?|visibility|(?:content_?)?tier")
_PAID_ACCESS = re.compile(r"(?i)paid|premium|subscri|member|locked|metered")
_PAYWALL_CLASS = re.compile(r"(?i)paywall|subscriber-?only|members-?only")


class Article(NamedTuple):
    html: str
    is_whole: bool  # False for the description of something else, such as a video.


class _Candidate(NamedTuple):
    is_titled: bool  # It stands beside the page's own title.
    size: int
    html: str
    title: str


def find_article(source: Dom, title: str, shown: str) -> Article | None:
    """Only if it is far more than the page shows, and nothing marks it as paid for."""
    if not source.scripts or _is_paid(source):
        return None
    states = [*source.linked_data, *_states(source)]
    found = _candidates(states, title)
    best = max(found, key=lambda candidate: candidate[:2], default=None)
    # Among several texts that do not name the page, as on a front page, none is the article.
    if best and (best.is_titled or all(other.size * 2 < best.size or other.html == best.html for other in found)):
        # Beside a page's own text, it must be the rest of that text.
        is_wanted = len(shown.encode()) < MIN_ARTICLE or best.is_titled
        if is_wanted and best.size > 2 * len(shown.encode()):
            heading = "" if "<h1" in best.html else f"<h1>{escape(best.title or title)}</h1>"
            return Article(heading + best.html, True)
    description = _media_description(source, states)
    if description and len(shown.encode()) < MIN_ARTICLE and description[:40] not in shown:
        return Article(f"<h1>{escape(title)}</h1>{as_html(description, may_have_markup=False)}", False)
    return None


def _is_paid(source: Dom) -> bool:
    parts = [part for item in source.linked_data for part in (item, *as_list(item.get("hasPart")))]
    if any(isinstance(part, dict) and _is_marked_paid(part) for part in parts):
        return True
    tiers = source.meta.get("article:content_tier", [])
    return any(map(_PAID_ACCESS.search, tiers)) or bool(source.with_class(_PAYWALL_CLASS)) or "paywall" in source.ids


def _is_marked_paid(item: dict[str, Any]) -> bool:
    return str(item.get("isAccessibleForFree")).lower().endswith("false") or any(
        (value is True and _PAID_KEY.fullmatch(key))
        or (isinstance(value, str) and _ACCESS_KEY.fullmatch(key) and _PAID_ACCESS.search(value, 0, 40))
        for key, value in item.items()
    )


def _states(source: Dom) -> Iterator[object]:
    decoder = json.JSONDecoder(strict=False)
    flight: list[str] = []

    def values(code: str, starts: list[int]) -> Iterator[Any]:
        for start in starts:
            with contextlib.suppress(ValueError, RecursionError):
                yield decoder.raw_decode(code, start)[0]

    for script in source.scripts:
        code, kind = script.text().strip(), script.attrs.sget("type")
        if "json" in kind:
            yield from values(code, [] if "ld+" in kind else [0])
        elif chunks := [found.end() for found in _FLIGHT_CHUNK.finditer(code)]:
            flight += values(code, chunks)
        else:
            for value in values(code, [found.end() for found in _ASSIGNED.finditer(code)][:_MAX_ASSIGNMENTS]):
                yield from values(value, [0]) if isinstance(value, str) else [value]
    for node in source.select(Rules("div[data-page], div[data-props], div[data-react-props]"))[:_MAX_ASSIGNMENTS]:
        yield from (
            value for text in node.attributes.values() if text and text[0] == "{" for value in values(text, [0])
        )
    for row, is_text in _flight_rows("".join(flight).encode(errors="ignore")):
        yield from [{"html": row}] if is_text else values(row, [0])


def _flight_rows(stream: bytes) -> Iterator[tuple[str, bool]]:
    """React Server Components send a line of JSON for each row, or a long text after its length in bytes."""
    at = 0
    while row := _FLIGHT_ROW.match(stream, at):
        end = row.end() + int(row[1], 16) if row[1] else stream.find(b"\n", at) + 1 or len(stream)
        yield stream[row.end() : end].decode(errors="ignore"), bool(row[1])
        if (at := end) >= len(stream):
            return


def _candidates(states: list[object], title: str) -> list[_Candidate]:
    """None at all in a state that marks anything as paid for."""
    found, pending = [], [("", state, "") for state in states]
    for key, value, own_title in pending:
        if isinstance(value, dict) and _is_marked_paid(value):
            return []
        if _BODY_KEY.search(key[-40:]) and (size := size_of(html := as_html(value))) >= MIN_ARTICLE:
            is_titled = len(own_title) > 3 and own_title.casefold() in title.casefold()
            found.append(_Candidate(is_titled, size, html, own_title if is_titled else ""))
        elif len(pending) > MAX_VALUES:
            continue
        elif isinstance(value, dict):
            names = (value.get(name) for name in ("title", "headline"))
            own_title = next((name for name in names if isinstance(name, str)), own_title)
            pending += [(name, inner, own_title) for name, inner in value.items() if _may_hold_it(name, inner)]
        elif isinstance(value, list):  # Nuxt keeps all values in one list, apart from their keys.
            pending += [("html" if isinstance(item, str) and "</p>" in item else "", item, own_title) for item in value]
    return found


def _may_hold_it(key: str, value: object) -> bool:
    is_large = isinstance(value, dict | list) or (isinstance(value, str) and len(value) > MIN_ARTICLE / 3)
    return is_large and not _ELSEWHERE_KEY.search(key, 0, 60)


def _media_description(source: Dom, states: list[object]) -> str:
    items = [state for state in states if isinstance(state, dict)]
    texts = [item.get("description") for item in items if re.search("Video|Audio|Episode", str(item.get("@type")))]
    texts += [
        details.get("shortDescription") for item in items if isinstance(details := item.get("videoDetails"), dict)
    ]
    if any(kind.startswith(("video", "music")) for kind in source.meta.get("og:type", ())):
        texts += source.meta.get("description", []) + source.meta.get("og:description", [])
    return max((text for text in texts if isinstance(text, str)), key=len, default="")
