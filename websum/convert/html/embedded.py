"""Finds the article in a page's JSON-LD, or in the state that its scripts were to draw it from. No browser is needed.

The text may be kept as HTML, Markdown, plain text or an editor's tree. One that is marked as paid for is left alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape, unescape
from typing import Any, NamedTuple

from websum.convert.html.dom import Dom, json_values
from websum.convert.html.metadata import as_list, encodable

MIN_ARTICLE = 200  # An article has at least this many bytes of text.
MAX_VALUES = 300_000  # No more values of one page's state are looked at.
_MAX_ASSIGNMENTS = 20  # The values that are read from one script.

_ASSIGNED = re.compile(
    r"""(?:__\w+|[dD]ata|[sS]tate|STATE|Response|[cC]ontext)["'\]]{0,2}\s*=\s*(?:JSON\.parse\()?(?=[{\["])"""
)
_FLIGHT_CHUNK = re.compile(r"__next_f\.push\(\[1,\s*(?=\")")
_FLIGHT_ROW = re.compile(rb"[0-9a-f]*:(?:T([0-9a-f]{1,8}),)?")
# Nuxt 2 writes its state as a function, which is not JSON. Its strings are, so those are read with their keys.
_STRING_PROPERTY = re.compile(r"""[{,.](\w{1,40})[:=]("(?:[^"\\]++|\\.)*+"|\w++|!0)""")
_NUXT_WRAPPERS = ("Reactive", "ShallowReactive", "Ref", "ShallowRef")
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

_MAX_DEPTH = 30  # What lies deeper in an editor's tree is not read.

_HTML = re.compile(r"</(?:p|div|h[1-6]|li|td|pre)>|<br ?/?>|<p>")
_MARKDOWN = re.compile(r"(?m)^#{1,6} \S|^```|\]\((?:https?:)?/")
_SCRIPT = re.compile(r"function ?\w*\(|=>|[;}]\s*[\w.#]+\s*[{(=]")
_KIND_KEYS = ("nodeType", "style", "tag", "type", "_type")  # Contentful, Portable Text, Lexical, ProseMirror, Slate.
_CHILD_KEYS = ("content", "children", "blocks", "root", "document", "json", "data", "items")
_TEXT_KEYS = ("text", "value", "html", "code", "content")
_ELEMENT_NAME = re.compile(r"[a-z][a-z0-9-]{0,30}")
_ATTRIBUTES = {"href": "href", "src": "src", "alt": "alt", "id": "id", "language": "data-language"}
_TAGS = {
    **dict.fromkeys(("paragraph", "p", "normal", "unstyled", "block"), "p"),
    **{f"{name}{level}": f"h{level}" for name in ("h", "heading") for level in range(1, 7)},
    **dict.fromkeys(("heading", "header"), "h2"),
    **dict.fromkeys(("unorderedlist", "bulletlist", "bulletedlist", "list", "ul"), "ul"),
    **dict.fromkeys(("orderedlist", "numberedlist", "ol"), "ol"),
    **dict.fromkeys(("listitem", "li"), "li"),
    **dict.fromkeys(("blockquote", "quote"), "blockquote"),
    **dict.fromkeys(("code", "codeblock"), "pre"),
    **{"table": "table", "tablerow": "tr", "tablecell": "td", "tableheader": "th", "tableheadercell": "th"},
    **dict.fromkeys(("hardbreak", "linebreak"), "br"),
}


class Article(NamedTuple):
    """An Article is HTML to show in place of the page's body."""

    html: str
    is_whole: bool  # This is false for the description of something else, such as a video.


class _Candidate(NamedTuple):
    is_titled: bool  # The text stands beside the page's own title.
    size: int
    html: str
    title: str


def find_article(source: Dom, title: str, shown: str) -> Article | None:
    """Return the article only if it is far more than the page shows, and nothing marks it as paid for."""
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
        return Article(f"<h1>{escape(title)}</h1>{_as_html(description, may_have_markup=False)}", False)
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
    """Yield each JSON value that the page's scripts hold or are handed."""
    flight: list[str] = []
    for script in source.scripts:
        code, kind = script.text().strip(), script.attrs.sget("type")
        if script.id == "__NUXT_DATA__" or "data-nuxt-data" in script.attrs:
            yield from (_unflattened(flat) for flat in json_values(code) if isinstance(flat, list) and flat)
        elif code.startswith("window.__NUXT__=(function"):
            properties = _STRING_PROPERTY.finditer(code)
            # A flag whose value is a variable may be set, so it counts as set. Of one key's texts, the longest stays.
            pairs = [(found[1], next(json_values(found[2]), True)) for found in properties]
            yield dict(sorted(pairs, key=lambda pair: len(pair[1]) if isinstance(pair[1], str) else pair[1] is True))
        elif "json" in kind:
            yield from json_values(code, [] if "ld+" in kind else [0])
        elif chunks := [found.end() for found in _FLIGHT_CHUNK.finditer(code)]:
            flight += json_values(code, chunks)
        else:
            for value in json_values(code, [found.end() for found in _ASSIGNED.finditer(code)][:_MAX_ASSIGNMENTS]):
                yield from json_values(value) if isinstance(value, str) else [value]
    for node in source.select("div[data-page], div[data-props], div[data-react-props]")[:_MAX_ASSIGNMENTS]:
        for text in node.attributes.values():
            yield from json_values(text) if text and text[0] == "{" else ()
    for row, is_text in _flight_rows("".join(flight).encode(errors="ignore")):
        yield from [{"html": row}] if is_text else json_values(row)


def _unflattened(flat: list[Any]) -> object:
    """Rebuild Nuxt's state, which is one list in which every value refers to its members by their places.

    Each value is used once, so that references that form a circle or repeat cannot make the result endless.
    """
    used: set[int] = set()

    def value_at(place: object, depth: int) -> object:
        if not isinstance(place, int) or not 0 <= place < len(flat) or not depth:
            return None
        value = flat[place]
        if not isinstance(value, list | dict) and len(str(value)) < MIN_ARTICLE:
            return value
        if place in used:
            return None
        used.add(place)
        if isinstance(value, dict):
            return {key: value_at(inner, depth - 1) for key, inner in value.items()}
        if isinstance(value, list) and len(value) == 2 and value[0] in _NUXT_WRAPPERS:
            return value_at(value[1], depth - 1)
        return [value_at(inner, depth - 1) for inner in value] if isinstance(value, list) else value

    return value_at(0, 2 * _MAX_DEPTH)


def _flight_rows(stream: bytes) -> Iterator[tuple[str, bool]]:
    """Yield the rows that React Server Components send, each with whether it is a long text and not JSON."""
    at = 0
    while row := _FLIGHT_ROW.match(stream, at):
        end = row.end() + int(row[1], 16) if row[1] else stream.find(b"\n", at) + 1 or len(stream)
        yield stream[row.end() : end].decode(errors="ignore"), bool(row[1])
        if (at := end) >= len(stream):
            return


def _candidates(states: list[object], title: str) -> list[_Candidate]:
    """List the texts that may be the article. There are none if anything in the state is marked as paid for."""
    found, pending = [], [("", state, "") for state in states]
    for key, value, own_title in pending:
        if isinstance(value, dict) and _is_marked_paid(value):
            return []
        if _BODY_KEY.search(key[-40:]) and (size := _text_bytes(html := _as_html(value))) >= MIN_ARTICLE:
            is_titled = len(own_title) > 3 and own_title.casefold() in title.casefold()
            found.append(_Candidate(is_titled, size, html, own_title if is_titled else ""))
        elif len(pending) > MAX_VALUES:
            continue
        elif isinstance(value, dict):
            names = (value.get(name) for name in ("title", "headline"))
            own_title = next((name for name in names if isinstance(name, str)), own_title)
            pending += [(name, inner, own_title) for name, inner in value.items() if _may_hold_it(name, inner)]
        elif isinstance(value, list):  # A state that keeps its values apart from their keys has the HTML in a list.
            pending += [("html" if isinstance(item, str) and "</p>" in item else "", item, own_title) for item in value]
    return found


def _may_hold_it(key: str, value: object) -> bool:
    is_large = isinstance(value, dict | list) or (isinstance(value, str) and len(value) > MIN_ARTICLE / 3)
    return is_large and not _ELSEWHERE_KEY.search(key, 0, 60)


def _media_description(source: Dom, states: list[object]) -> str:
    """Return the longest description of the video or episode that the page is for."""
    items = [state for state in states if isinstance(state, dict)]
    texts = [item.get("description") for item in items if re.search("Video|Audio|Episode", str(item.get("@type")))]
    texts += [video.get("shortDescription") for item in items if isinstance(video := item.get("videoDetails"), dict)]
    if any(kind.startswith(("video", "music")) for kind in source.meta.get("og:type", ())):
        texts += source.meta.get("description", []) + source.meta.get("og:description", [])
    return max((text for text in texts if isinstance(text, str)), key=len, default="")


def _as_html(value: object, *, may_have_markup: bool = True) -> str:
    """Return a text from the page's JSON as HTML, or "" for a value that is not a text."""
    if not isinstance(value, str):
        html = _from_tree(value, _MAX_DEPTH)
        return encodable(html) if "</p>" in html else ""
    text = encodable(value)
    if may_have_markup:
        if "&lt;/p&gt;" in text and not _HTML.search(text):
            text = unescape(text)
        if _MARKDOWN.search(text) and not text.lstrip().startswith("<"):
            from markdown_it import MarkdownIt

            return str(MarkdownIt("commonmark").enable("table").render(text))
        if _HTML.search(text):
            return text
        is_code = text.startswith(("{", "[")) or len(_SCRIPT.findall(text, 0, 2000)) > 2
        if is_code or (text.isascii() and " " not in text):
            return ""
    return "".join(f"<p>{escape(unescape(line))}</p>" for line in text.splitlines() if line.strip())


def _text_bytes(html: str) -> int:
    return len(re.sub(r"<[^<>]*>", "", html).encode())


def _from_tree(node: Any, depth: int) -> str:
    """Write the tree of a rich-text editor as HTML."""
    if isinstance(node, list) and depth:
        return "".join(_from_tree(child, depth - 1) for child in node)
    if not isinstance(node, dict) or not depth:
        return ""
    if node.get("type") in ("minimark", "minimal"):
        return _from_elements(node.get("value"), depth)
    if node.get("type") == "element":
        return _from_elements(node, depth)
    kinds = (re.sub(r"[-_]", "", kind).lower() for kind in map(node.get, _KIND_KEYS) if isinstance(kind, str))
    tag = "li" if node.get("listItem") else next((_TAGS[kind] for kind in kinds if kind in _TAGS), "")
    children = next((inner for inner in map(node.get, _CHILD_KEYS) if isinstance(inner, list | dict) and inner), None)
    text = next((text for text in map(node.get, _TEXT_KEYS) if isinstance(text, str)), "")
    inner = _from_tree(children, depth - 1) or (text if tag != "pre" and _HTML.search(text) else escape(text))
    return "<br>" if tag == "br" else f"<{tag}>{inner}</{tag}>" if tag else inner


def _from_elements(node: Any, depth: int) -> str:
    """Write Nuxt Content's tree of HTML elements. Each is `{tag, props, children}` or `[tag, props, *children]`."""
    if isinstance(node, dict):
        children = as_list(node.get("children"))
        node = [node["tag"], node.get("props"), *children] if "tag" in node else node.get("value")
    if isinstance(node, str):
        return escape(node)
    if not isinstance(node, list) or not depth:
        return ""
    if len(node) < 2 or not isinstance(node[0], str) or not _ELEMENT_NAME.fullmatch(node[0]):
        return "".join(_from_elements(child, depth - 1) for child in node)
    tag, properties, *children = node
    given = properties.items() if isinstance(properties, dict) else ()
    attributes = (f' {_ATTRIBUTES[name]}="{escape(str(value))}"' for name, value in given if name in _ATTRIBUTES)
    inner = "".join(_from_elements(child, depth - 1) for child in children)
    return f"<{tag}{''.join(attributes)}>" + ("" if tag == "br" else f"{inner}</{tag}>")
