"""Writes the simplest lines as Markdown in one step from their HTML, without building their tree.

This is only a short cut. It halves the time of a long page of short, plain paragraphs and items, such as a log, and
takes a quarter off that of a long table. On ordinary web pages and manuals it gains nothing. What its patterns match
needs no escapes and no care over spaces, and a property test holds both ways to the same text.
"""

from __future__ import annotations

import re

from websum.convert.html.dom import Dom, Node
from websum.convert.html.links import Resolver
from websum.convert.writing import escape_line_starts, visible, write_link

# Each line that is tried costs its characters, and a plain one earns twice as many back. Once none are left, the page
# has too few plain lines to repay the trying.
_FIRST_ALLOWANCE = 5000

_TEXT = r"(?:[^\\`*_<>&~\[\]]++|(?<=[^\W_])_(?=[^\W_])|&amp;(?= ))"
_LABEL = rf"(?=[^\W_]){_TEXT}++(?<! )"
_ATTRIBUTES = r'(?: (?:class|target|rel|title|data-[\w-]++)="(?![^"]*?note)[^"<>]*+")*+'
_FORMAT = (
    rf'(?<![^ (])(?:<a{_ATTRIBUTES} href="(?!#)(?:[^"&<> ]|&amp;)++"{_ATTRIBUTES}>{_LABEL}</a>(?! <)'
    rf"|<code>(?! )[^`<>&]++(?<! )</code>|<(?:b|strong|i|em)>{_LABEL}</(?:b|strong|i|em)>(?! <))(?![^ .,;:)?])"
)
_LINE = re.compile(rf"(?:{_TEXT}|{_FORMAT})++")
_ELEMENT = re.compile(r'<(\w+)(?:[^>]*? href="([^"]*)")?[^>]*>([^<]*)</\w+>')
_EMPHASIS = re.compile(r"<[bise]")
_MARKS = {"code": "`", "b": "**", "strong": "**", "i": "*", "em": "*"}


class PlainLines:
    """PlainLines writes what it can of one page, and leaves the rest to `Lines` and the renderer."""

    def __init__(self, dom: Dom, resolver: Resolver) -> None:
        self._resolver, self._struck = resolver, dom.struck
        self._allowance = _FIRST_ALLOWANCE + dom.length // 50

    def line(self, node: Node, *, emphasis: bool = True) -> str:
        """Return all that `node` holds as one line, or "" if it is not plain."""
        html = self._inside(node)
        return self._write(html) if emphasis or not _EMPHASIS.search(html) else ""

    def bullets(self, node: Node) -> str:
        """Return the items of a list, or "" unless all are plain."""
        html = self._inside(node).replace("</li> <li>", "</li><li>")
        if not (html.startswith("<li>") and html.endswith("</li>")):
            return ""
        items = []
        for item in html[4:-5].split("</li><li>"):
            if not (line := self._write(item.strip())):
                return ""
            items.append(f"- {escape_line_starts(line)}\n")
        return "".join(items)

    def _inside(self, node: Node) -> str:
        if self._allowance < 0 or (self._struck and any(inner.mem_id in self._struck for inner in node.traverse())):
            return ""
        html = node.inner_html or ""
        self._allowance -= len(html)
        return " ".join(html.replace("&nbsp;", " ").split())

    def _write(self, html: str) -> str:
        if not _LINE.fullmatch(html) or visible(html) != html:
            return ""
        self._allowance += 2 * len(html)
        html = html.replace("&amp;", "&")
        return _ELEMENT.sub(self._format, html) if "<" in html else html

    def _format(self, element: re.Match[str]) -> str:
        tag, href, text = element.groups()
        if tag != "a":
            return f"{_MARKS[tag]}{text}{_MARKS[tag]}"
        return write_link(text, target) if (target := self._resolver.elsewhere(href)) else text
