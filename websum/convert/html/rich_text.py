"""A text from a page's JSON as HTML, whether it is kept as HTML, Markdown, plain text or an editor's tree."""

from __future__ import annotations

import re
from html import escape, unescape
from typing import Any

_MAX_DEPTH = 30

_HTML = re.compile(r"</(?:p|div|h[1-6]|li|td|pre)>|<br ?/?>|<p>")
_MARKDOWN = re.compile(r"(?m)^#{1,6} \S|^```|\]\((?:https?:)?/")
_SCRIPT = re.compile(r"function ?\w*\(|=>|[;}]\s*[\w.#]+\s*[{(=]")
_KIND_KEYS = ("nodeType", "style", "tag", "type", "_type")  # Contentful, Portable Text, Lexical, ProseMirror, Slate.
_CHILD_KEYS = ("content", "children", "blocks", "root", "document", "json", "data", "items")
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


def as_html(value: object, *, may_have_markup: bool = True) -> str:
    """Empty for what is not a text."""
    if not isinstance(value, str):
        html = _from_tree(value, _MAX_DEPTH)
        return html.encode(errors="ignore").decode() if "</p>" in html else ""
    text = value.encode(errors="ignore").decode()  # JSON can spell half of a surrogate pair.
    if may_have_markup:
        if "&lt;/p&gt;" in text and not _HTML.search(text):
            text = unescape(text)
        if _MARKDOWN.search(text) and not text.lstrip().startswith("<"):
            from markdown_it import MarkdownIt

            return str(MarkdownIt("commonmark").enable("table").render(text))
        if _HTML.search(text):
            return text
        if (
            text.startswith(("{", "["))
            or len(_SCRIPT.findall(text, 0, 2000)) > 2
            or (text.isascii() and " " not in text)
        ):
            return ""
    return "".join(f"<p>{escape(unescape(line))}</p>" for line in text.splitlines() if line.strip())


def size_of(html: str) -> int:
    return len(re.sub(r"<[^<>]*>", "", html).encode())


def _from_tree(node: Any, depth: int) -> str:
    if isinstance(node, list) and depth:
        return "".join(_from_tree(child, depth - 1) for child in node)
    if not isinstance(node, dict) or not depth:
        return ""
    kinds = (re.sub(r"[-_]", "", kind).lower() for kind in map(node.get, _KIND_KEYS) if isinstance(kind, str))
    tag = "li" if node.get("listItem") else next((_TAGS[kind] for kind in kinds if kind in _TAGS), "")
    children = next((inner for inner in map(node.get, _CHILD_KEYS) if isinstance(inner, list | dict) and inner), None)
    text = next(
        (text for text in map(node.get, ("text", "value", "html", "code", "content")) if isinstance(text, str)), ""
    )
    inner = _from_tree(children, depth - 1) or (text if tag != "pre" and _HTML.search(text) else escape(text))
    return "<br>" if tag == "br" else f"<{tag}>{inner}</{tag}>" if tag else inner
