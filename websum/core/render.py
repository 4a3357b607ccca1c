"""A Result as text, with everything from the web inside fences, or as the JSON envelope."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import quote

from websum.core.document import Passage
from websum.core.refs import block_label
from websum.core.result import NextCall, Result, Source
from websum.text.links import strip_links
from websum.text.tokens import count_tokens

FENCE = "untrusted-web-content"
GAP = "[…]"
NOT_ON_PAGE = "Not on this page:"
NOT_ON_SITE = "Not found on this site"
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_UNSEEN = rf"(?:[^\w\x00-\x7f＜﹤]|[{_BLANK_LETTERS}])*+"  # Whatever a reader may skip inside a word.
_FENCE_NAME = rf"{_UNSEEN}[-_]?{_UNSEEN}".join(_UNSEEN.join(word) for word in FENCE.split("-"))
_FENCE_TAG = re.compile(rf"[<＜﹤](?=(?:[^\w<＜﹤]|[{_BLANK_LETTERS}])*+{_FENCE_NAME})", re.IGNORECASE)
# They would drive a terminal, reverse its text, or not encode.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]+")
_DIRECTIONS = re.compile(r"[\u202a-\u202c\u2066-\u2069]")  # In a title, they would reorder websum's words after it.
_UNSAFE = re.compile(rf"{_FENCE_TAG.pattern}|{_CONTROLS.pattern[:-1]}|{_DIRECTIONS.pattern}|[\n\u2028\u2029]", re.I)
# Each attribute is cut to so many tokens, since a page that fits comes with at most 100 around it.
_ATTRIBUTE_TOKENS = {"source": 36, "ref": 24, "title": 16, "published": 8, "outdated": 32}
_HEADING_TOKENS, _HEADINGS_SHOWN = 16, 2
_STEPS_SHOWN = 6  # A path in data or code shows more steps, since each is one word and says little alone.
_LINKED_WORDS = 6  # A link to a passage quotes at most this many of its words.
_LINKED_CHARACTERS = 40
_LINE_MARKUP = re.compile(r"^(?:[\s>]|#+ |[-*+:] |\d+[.)] )*(?:```.*)?")
_NOT_SHOWN_BY_BROWSERS = re.compile(r"\[image: [^\]]*\]|\[\^[^\]]*\]|\$[^$]*\$|<br>|(?<!\\)\|")
_INLINE_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|[*`]+|</?su[bp]>")


def render_text(result: Result) -> str:
    """The whole reply. What a page lacks stands first, so that a reader does not take the passages for the answer."""
    lacking = [note for note in result.notes if note.startswith((NOT_ON_PAGE, NOT_ON_SITE))]
    remarks = render_remarks(replace(result, notes=tuple(note for note in result.notes if note not in lacking)))
    return "\n".join(filter(None, (*map(one_line, lacking), render_content(result), remarks)))


def render_content(result: Result) -> str:
    """What the caller asked for: the summary and the fences."""
    parts = [defuse(result.summary)] if result.summary else []
    quoted = {passage.document.ref for passage in result.passages}
    lines_shown: set[Source] = set()
    for section in dict.fromkeys(passage.section for passage in result.passages) or [""]:
        if section:
            parts.append(f"## {one_line(section)}")
        for source in result.sources:
            passages = [p for p in result.passages if p.section == section and p.document.ref == source.ref]
            if passages or (not section and source.ref not in quoted):
                lines = () if source in lines_shown else source.lines
                lines_shown.add(source)
                parts.append(_fence(source, lines, passages, result.deep_links))
    parts += [_fence(source, source.lines, (), False) for source in result.sources if source not in lines_shown]
    return "\n".join(parts)


def render_remarks(result: Result) -> str:
    """websum's own lines: what went wrong, who chose, how much is shown and the call that gets more."""
    lines = [f"Error: {result.error}"] if result.error else []
    lines = [one_line(line) for line in (*lines, *result.notes)]
    lines += [render_call(call) for call in (result.next, *result.further) if call]
    return "\n".join(lines)


def render_call(call: NextCall) -> str:
    """Escaped and never altered, so that it can be made as it stands."""
    return f"{one_line(call.purpose)}: {escape_unsafe(str(call))}"


def passage_label(passage: Passage, *, with_headings: bool = True, with_link: bool = False) -> str:
    """The line above a passage's text, if it has one."""
    if passage.is_whole and passage.citation is None:
        return ""
    blocks = block_label(passage.first, passage.last)
    label = [f"[{blocks}]" if passage.citation is None else f"[{passage.citation}] {blocks}"]
    if passage.page:
        last_page = passage.document.blocks[passage.last - 1].page
        label.append(f"p.{passage.page}" + ("" if last_page == passage.page else f"-{last_page}"))
    if with_headings and (path := _heading_path(passage)):
        label.append(path)
    if with_link:
        label.append(f"<{deep_link(passage)}>")
    return f"{' '.join(label)}\n"


def deep_link(passage: Passage) -> str:
    """Return a link to a passage's place in its source: `#page=N` for a PDF, and a text fragment for a page."""
    url = passage.document.url.partition("#")[0]
    if passage.page:
        return f"{url}#page={passage.page}"
    opening = "" if passage.is_whole else _opening_words(passage)
    # The text fragment syntax reserves the hyphen, which `quote` leaves alone.
    return f"{url}#:~:text={quote(opening, safe='').replace('-', '%2D')}" if opening else url


def _opening_words(passage: Passage) -> str:
    """The first words that a browser shows in one piece."""
    for line in strip_links(passage.document.markdown[passage.start : passage.end]).splitlines():
        for run in _NOT_SHOWN_BY_BROWSERS.split(_LINE_MARKUP.sub("", line)):
            words = _INLINE_MARKUP.sub(r"\1", run).split()[:_LINKED_WORDS]
            if any(character.isalnum() for word in words for character in word):
                while len(words) > 1 and len(" ".join(words)) > _LINKED_CHARACTERS:
                    words.pop()
                return " ".join(words)[:_LINKED_CHARACTERS]
    return ""


def envelope(result: Result, *, slim: bool = False) -> dict[str, Any]:
    """The JSON form. `slim` leaves out what is empty or only diagnostic."""
    error = result.error
    full = {
        "status": result.status,
        "sources": [_source_json(source, slim) for source in result.sources],
        "passages": [passage_json(passage, slim=slim, with_link=result.deep_links) for passage in result.passages],
        "data": result.data,
        "truncated": result.truncated,
        "notes": list(result.notes),
        "next": result.next and _call_json(result.next),
        "attempts": None if slim else result.attempts,
        "timings": None if slim else {stage: round(seconds, 3) for stage, seconds in result.timings.items()},
        "error": error and {name: getattr(error, name) for name in ("code", "message", "hint", "retryable")},
    }
    if result.further:
        full["further"] = list(map(_call_json, result.further))
    return _filled(full) if slim else full


def render_json(result: Result, *, slim: bool = False) -> str:
    return as_json(envelope(result, slim=slim))


def as_json(value: object) -> str:
    return escape_unsafe(json.dumps(value, ensure_ascii=False))


def escape_unsafe(text: str, escape: Callable[[str], str] = lambda character: f"\\u{ord(character):04x}") -> str:
    """Spell out, as JSON does by default, each character that `one_line` would have to remove."""
    return _UNSAFE.sub(lambda unsafe: escape(unsafe[0]), text)


def passage_json(passage: Passage, *, slim: bool = False, with_link: bool = False) -> dict[str, Any]:
    always = {"text": passage.text, "ref": passage.ref, "headings": list(passage.headings)}
    optional = {
        "citation": passage.citation,
        "section": passage.section,
        "page": passage.page,
        "link": deep_link(passage) if with_link else None,
    }
    if slim:
        return _filled(always | optional)
    score = None if passage.score is None else round(passage.score, 3)
    return always | _filled(optional | {"url": passage.document.url, "score": score})


def defuse(text: str) -> str:
    """Keep text from closing or opening a fence, and from driving a terminal."""
    return _FENCE_TAG.sub("&lt;", _CONTROLS.sub(_in_place_of_controls, text))


def _in_place_of_controls(run: re.Match[str]) -> str:
    """A space where they part two words or numbers, which would otherwise read as one."""
    around = run.string[max(run.start() - 1, 0) : run.start()] + run.string[run.end() : run.end() + 1]
    is_between = len(around) == 2 and not any(map(str.isspace, around))
    return " " if is_between and (around.isalnum() or any(map(str.isspace, run[0]))) else ""


def one_line(text: str) -> str:
    """Make text from the web safe to show within one of websum's own lines."""
    return defuse(" ".join(_DIRECTIONS.sub("", text).split()))


def clip(text: str, tokens: int) -> str:
    """Return `text`, or as much of its start as fits in `tokens` with an ellipsis."""
    kept = text[: tokens * 12]
    if kept == text and count_tokens(text) <= tokens:
        return text
    while kept and (size := count_tokens(kept + "…")) > tokens:
        kept = kept[: min(len(kept) * tokens // size, len(kept) - 1)]
    return kept.rstrip() + "…"


def _fence(source: Source, lines: Sequence[str], passages: Sequence[Passage], with_links: bool) -> str:
    """One source's lines and passages between the tags that mark them as untrusted."""
    values = {"source": source.url, "ref": source.ref, "title": source.title, "published": source.published[:10]}
    if not any(map(_shows_outdated_banner, passages)):
        values["outdated"] = source.outdated
    limits = _ATTRIBUTE_TOKENS
    if not source.ref:  # The URL is then the only way to the page.
        limits = limits | {"source": 200, "title": 40}
    attributes = "".join(
        f' {name}="{clip(_attribute(value), limits[name])}"' for name, value in values.items() if value
    )
    body = "\n\n".join(filter(None, ("\n".join(lines), *_in_order(passages, with_links), "\n".join(source.see_also))))
    return f"<{FENCE}{attributes}>\n{defuse(body.strip(chr(10)))}\n</{FENCE}>"


def _shows_outdated_banner(passage: Passage) -> bool:
    banner = passage.document.outdated_banner
    return banner is not None and passage.start <= banner.start and banner.end <= passage.end


def _heading_path(passage: Passage) -> str:
    """The nearest headings above a passage."""
    headings = passage.headings
    if headings and headings[0].replace("`", "") in passage.document.metadata.title:  # The fence already names it.
        headings = headings[1:]
    shown = _STEPS_SHOWN if passage.document.syntax else _HEADINGS_SHOWN
    return " > ".join(clip(heading, _HEADING_TOKENS) for heading in headings[-shown:])


def _attribute(value: str) -> str:
    return html.escape(one_line(value[:2000]), quote=False).replace('"', "&quot;")


def _in_order(passages: Sequence[Passage], with_links: bool) -> Iterator[str]:
    """The passages in the page's order, each under its label, with a mark where text was left out."""
    previous = None
    for passage in sorted(passages, key=lambda passage: passage.start):
        if previous and passage.document.markdown[previous.end : passage.start].strip():
            yield GAP
        same_place = previous is not None and previous.headings == passage.headings
        yield passage_label(passage, with_headings=not same_place, with_link=with_links) + passage.text
        previous = passage


def _call_json(call: NextCall) -> dict[str, Any]:
    return {"tool": call.tool, "arguments": call.arguments}


def _source_json(source: Source, slim: bool) -> dict[str, Any]:
    fields = asdict(source) | {"lines": list(source.lines), "see_also": list(source.see_also)}
    always = {name: fields[name] for name in ("url", "title", "ref", "tokens")}
    return _filled(fields) if slim else always | _filled(fields)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
