"""Reads code blocks as a reader would copy them: their exact text without line numbers, and their language.

Lines that a diff removes, and examples that are meant to fail, are marked so that they do not read as working code.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Container
from typing import NamedTuple

from websum.convert.html.dom import BLOCKS, Closer, Dom, Node, ancestors, empty, enclosing, ids_of, remove, walk
from websum.convert.html.known_markup import Kind, selectors_for
from websum.convert.writing import visible

# What is said of an example after its language, where every excerpt of the block shows it.
_CAVEATS: dict[Kind, str] = {"fails_to_compile": "(fails to compile)", "meant_to_fail": "(meant to fail)"}
_DIAGRAM_LANGUAGES = re.findall(r"\.([\w-]+)", selectors_for("diagram"))
_LEFT_OUT = "\0"  # No parsed page has this character, so it can stand for one that a side of a diff lacks.
_NUMBER_TOKEN = re.compile(r"(?i)\b(?:m[a-z]?|dv|il|literal|constant|token)\b|(?<!line)(?<!line.)num")
_HOLDS_CODE = re.compile(r"(?i)code|highlight|hljs|listing|fragment|example-wrap|language-|file-line|cm-|crayon")
_NUMBERS_ONLY = re.compile(r"[\d\s.:|]*")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-|mw-highlight-lang-|brush:\s*"
    r"|sourceCode\s+(?!sourceCode)|src-|(?=rust(?:\s|$)))([\w+#-]+)"
)
_NOT_LANGUAGES = frozenset({"default", "none", "text", "plain", "plaintext", "txt", "undefined", "auto", "wrapper"})


class Code(NamedTuple):
    text: str
    info: str  # What follows the opening fence: the language, and any caveat.
    anchors: list[str]  # The ids within the block.


def mark_code(dom: Dom) -> None:
    """Give code that is laid out without <pre> that role, and take out of all code what a reader would not copy."""
    # The same names are also put on the code that the numbers belong to, so look at what they hold.
    _remove_numbers([node for node in dom.marked("line_number") if _is_gutter(node)])
    for block in dom.tagged("pre"):
        _remove_numbers(_unnamed_line_numbers(block))
    for message in reversed(dom.marked("code_message")):
        if holder := enclosing(message, {"pre"}, 8):
            holder.insert_after(message, move=True)
            dom.roles[message.mem_id] = "blockquote"
    blocks = dom.marked("code_block")
    dom.assign("pre", (node for node in blocks if node.tag != "code" or "\n" in node.text().strip()))
    dom.assign("pre", (node for node in dom.marked("diagram") if not node.css_first("pre,p,img,svg")))


class CodeReader:
    """A CodeReader reads a page's code blocks, with the marks that highlighters put on their lines."""

    def __init__(self, dom: Dom) -> None:
        self._lines = ids_of(dom.marked("code_line"))
        self._diagrams = ids_of(dom.marked("diagram"))
        self._removed = ids_of(dom.marked("removed_code")) | dom.struck
        self._added = ids_of(dom.marked("added_code"))
        self._caveats = {node.mem_id: caveat for kind, caveat in _CAVEATS.items() for node in dom.marked(kind)}

    def read(self, block: Node) -> Code:
        has_elements = any(block.iter())
        inside = [node.mem_id for node in block.traverse()] if self._removed or self._caveats else []
        text = block.text()
        has_line_elements = has_elements and ("\n" not in text.strip() or block.css_first("br,div,p,tr,li"))
        text, language = _plain(self._text_by_lines(block) if has_line_elements else text), _language(block)
        if block.mem_id in self._diagrams:
            names = (name for name in block.attrs.sget("class").lower().split() if name in _DIAGRAM_LANGUAGES)
            text, language = textwrap.dedent(text).strip(), next(names, "")
        elif not self._removed.isdisjoint(inside):
            text, language = self._diff(block), "diff"
        around = (*inside, *ids_of(ancestors(block, 1))) if self._caveats else ()
        caveat = next((self._caveats[key] for key in around if key in self._caveats), "")
        anchors = [node.id or node.attrs.sget("name") for node in block.css("[id],a[name]")] if has_elements else []
        return Code(text, f"{language or 'text'} {caveat}" if caveat else language, anchors)

    def _diff(self, block: Node) -> str:
        """Write a block in which some code is shown as removed, with "-" and "+" before the lines that change."""
        old, new = (self._text_by_lines(block, other).strip("\n").split("\n") for other in (self._added, self._removed))
        lines = []
        for before, after in zip(old, new, strict=True):
            sides = [(" ", before)] if before == after else [("-", before), ("+", after)]
            for sign, line in sides:
                shown = line.replace(_LEFT_OUT, "")
                if shown.strip() or shown == line:
                    is_signed = sign != " " and shown.startswith(sign)
                    lines.append((shown if is_signed else sign + shown).rstrip())
        return _plain("\n".join(lines))

    def _text_by_lines(self, block: Node, left_out: Container[int] = ()) -> str:
        """Read a block whose highlighter ends lines with elements. The text of those `left_out` is blanked."""
        pieces = ["\n"]
        in_line, start = False, 0
        blanked = ids_of(
            text for node in block.traverse() if node.mem_id in left_out for text in node.traverse(include_text=True)
        )

        def end_line() -> None:
            if not pieces[-1].endswith("\n"):
                pieces.append("\n")

        def end_row() -> None:
            nonlocal in_line
            in_line = False
            if len(pieces) == start or not pieces[-1].endswith("\n"):
                pieces.append("\n")

        def enter(node: Node, tag: str) -> Closer | None:
            nonlocal in_line, start
            # Some highlighters prop an empty line open with a newline, and then end it with <br> as well.
            if tag == "br" and not (in_line and pieces[start : start + 2] == ["\n"]):
                pieces.append("\n")
            is_line = tag == "tr" or node.mem_id in self._lines
            if in_line or not (is_line or (tag in BLOCKS and tag != "td")):
                return None
            end_line()
            if not is_line:
                return end_line
            in_line, start = True, len(pieces)
            return end_row

        def add(node: Node) -> None:
            text = node.text_content or ""
            if text and not (text.isspace() and self._lies_between_lines(node)):
                pieces.append(re.sub(r"[^\n]", _LEFT_OUT, text) if node.mem_id in blanked else text)

        walk(block, enter, add)
        return "".join(pieces)

    def _lies_between_lines(self, space: Node) -> bool:
        """Tell whether white space only lays out the HTML source."""
        if enclosing(space, {"table", "tbody", "tr", "ol"}, 1):
            return True
        beside_a_line = any(node is not None and node.mem_id in self._lines for node in (space.prev, space.next))
        return beside_a_line and "\n" in (space.text_content or "")


def _plain(code: str) -> str:
    return visible(code.replace("\r\n", "\n").replace("\r", "\n"), code=True).strip("\n")


def _language(block: Node) -> str:
    """Return the language that a block's classes or attributes name, or those of the elements in or around it."""
    inner = [child for child in block.iter() if child.tag in ("code", "pre")][:1]
    inner += [child for outer in inner if outer.tag == "pre" for child in outer.iter() if child.tag == "code"][:1]
    for node in (*inner, block, *(parent for parent in ancestors(block, 6) if parent.tag in ("div", "figure"))):
        if not (attributes := node.attributes):
            continue
        named = _LANGUAGE.search(attributes.get("class") or "")
        name = attributes.get("data-language") or attributes.get("data-lang") or (named[1] if named else "")
        if not name and node.tag == "pre":
            name = attributes.get("lang") or ""  # GitHub's way, but elsewhere a human language.
            name = "" if re.fullmatch(r"(?!js|ts|py|sh|go|rb)[a-z]{2}(-\w+)?", name) else name
        if re.fullmatch(r"[\w+#-]{1,24}", name):
            return "" if name.lower() in _NOT_LANGUAGES else name.lower()
    return ""


def _remove_numbers(numbers: list[Node]) -> None:
    """Remove line numbers. An empty element keeps the id of each, since a #fragment may name a line."""
    for number in numbers:
        if (after := number.next) and after.is_text_node and (text := after.text()).startswith("\xa0"):
            after.replace_with(text[1:])  # Doxygen sets its numbers off with a no-break space.
        if number.id and number.tag in ("a", "span"):
            empty(number)
        else:
            remove([number])


def _unnamed_line_numbers(block: Node) -> list[Node]:
    """Find the numbers of a highlighter that no row knows: elements alike, which open every line and count up."""
    text = block.text().strip() if any(block.iter()) else ""
    if not text[:1].isdecimal():
        return []
    leaves = [node for node in block.css("a,span") if not any(node.iter()) and node.text().strip().isdecimal()]
    if not leaves or "style" in leaves[0].attrs or _NUMBER_TOKEN.search(leaves[0].attrs.sget("class")):
        return []  # A highlighter has coloured numbers that belong to the code.
    style = leaves[0].tag, leaves[0].attrs.sget("class")
    numbers = [node for node in leaves if (node.tag, node.attrs.sget("class")) == style]
    labels, lines = [node.text().strip()[:9] for node in numbers], text.split("\n")
    counts_up = all(int(label) == int(labels[0]) + step for step, label in enumerate(labels))
    opens_lines = len(labels) == len(lines) > 1 and all(map(str.startswith, map(str.lstrip, lines), labels))
    return numbers if counts_up and opens_lines else []


def _is_gutter(node: Node) -> bool:
    """Tell whether an element holds only numbers, and stands in or beside code."""
    if node.tag in ("pre", "code") and not enclosing(node, {"td"}, 3):
        return False
    text = node.text()
    if not _NUMBERS_ONLY.fullmatch(text) or (text.isspace() and node.tag != "td"):
        return False
    return any(up.tag in ("pre", "code") or _HOLDS_CODE.search(up.attrs.sget("class")) for up in ancestors(node, 5))
