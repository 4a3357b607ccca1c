"""Code blocks: their exact text, and their language."""

from __future__ import annotations

import re

from websum.convert.html.characters import visible
from websum.convert.html.dom import BLOCKS, Closer, Dom, Node, Rules, ancestors, remove, walk

_GUTTERS = Rules(
    ".linenos, .lineno, .linenodiv, .line-number, .line-numbers, .line-numbers-rows, .line-numbers-wrapper",
    ".linenumber, .line-num, .lnt, .ln, .gutter, .rouge-gutter, .blob-num, .hljs-ln-numbers, .crayon-nums",
    ".cm-gutters, .CodeMirror-linenumber, .react-syntax-highlighter-line-number, .ltx_tag_listingline",
    'pre [style*="user-select"], pre .select-none, pre [class*="lineNumber"], pre [class*="line-number"]',
)
_NUMBERS_ONLY = re.compile(r"[\d\s.:|]*")
# Highlighters and editors that lay code out without <pre>.
_WITHOUT_PRE = Rules(
    "table.js-file-line-container, table.highlight.tab-size, .syntaxhighlighter td.code, .crayon-pre, .cm-content",
    ".CodeMirror-code, .ltx_listing, div.fragment:has(> div.line), .w3-code, xmp, listing",
    'code[style*="pre"]:not(pre *), div[style*="white-space: pre;"][style*="monospace"]',
)
_LINE_CLASSES = frozenset({"line", "code-line", "token-line", "ec-line", "cm-line"})
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-|mw-highlight-lang-|brush:\s*"
    r"|sourceCode\s+(?!sourceCode)|src-|(?=rust(?:\s|$)))([\w+#-]+)"
)
_NOT_LANGUAGES = frozenset({"default", "none", "text", "plain", "plaintext", "txt", "undefined", "auto", "wrapper"})


def mark_code(dom: Dom) -> None:
    # The same names are also put on the code that the numbers belong to, so look at what they hold.
    remove(node for node in dom.select(_GUTTERS) if _is_gutter(node))
    dom.assign("pre", (node for node in dom.select(_WITHOUT_PRE) if node.tag != "code" or "\n" in node.text().strip()))
    for node in dom.select(Rules("pre [id], pre a[name]")):
        for block in (parent for parent in ancestors(node, 8) if parent.tag == "pre"):
            dom.inner_anchors.setdefault(block.mem_id, []).append(node.id or node.attrs.sget("name"))


def code_text(block: Node) -> str:
    only = block.first_child
    if only is not None and only.next is None and only.is_text_node:
        text = only.text_content or ""
    else:
        text = block.text()
        if "\n" not in text.strip() or block.css_first("br,div,p,tr,li"):
            text = _text_by_lines(block)
    return visible(text.replace("\r\n", "\n").replace("\r", "\n"), code=True).strip("\n")


def code_language(block: Node) -> str:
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


def _is_gutter(node: Node) -> bool:
    if node.tag in ("pre", "code") and not any(parent.tag == "td" for parent in ancestors(node, 3)):
        return False
    text = node.text()
    if not _NUMBERS_ONLY.fullmatch(text) or (text.isspace() and node.tag != "td"):
        return False
    return any(parent.tag in ("pre", "code") or _holds_code(parent) for parent in ancestors(node, 5))


def _holds_code(node: Node) -> bool:
    return bool(re.search(r"(?i)code|highlight|hljs|listing|language-|file-line|cm-|crayon", node.attrs.sget("class")))


def _text_by_lines(block: Node) -> str:
    """For highlighters that end lines with elements, and not with newlines."""
    pieces = ["\n"]
    in_line, start = False, 0

    def end_line() -> None:
        if not pieces[-1].endswith("\n"):
            pieces.append("\n")

    def enter(node: Node, tag: str) -> Closer | None:
        nonlocal in_line, start
        # Some highlighters prop an empty line open with a newline, and then end it with <br> as well.
        if tag == "br" and not (in_line and pieces[start:] == ["\n"]):
            pieces.append("\n")
        is_line = tag == "tr" or not _LINE_CLASSES.isdisjoint(node.attrs.sget("class").split())
        if in_line or not (is_line or (tag in BLOCKS and tag != "td")):
            return None
        end_line()
        if not is_line:
            return end_line
        in_line, start = True, len(pieces)

        def end_row() -> None:
            nonlocal in_line
            in_line = False
            if len(pieces) == start or not pieces[-1].endswith("\n"):
                pieces.append("\n")

        return end_row

    def add(node: Node) -> None:
        text = node.text_content or ""
        if text and not (text.isspace() and _lies_between_lines(node)):
            pieces.append(text)

    walk(block, enter, add)
    return "".join(pieces)


def _lies_between_lines(space: Node) -> bool:
    """White space that only lays out the HTML source."""
    if any(parent.tag in ("table", "tbody", "tr", "ol") for parent in ancestors(space, 1)):
        return True
    neighbours = [node for node in (space.prev, space.next) if node is not None and node.is_element_node]
    return "\n" in (space.text_content or "") and any(
        not _LINE_CLASSES.isdisjoint(node.attrs.sget("class").split()) for node in neighbours
    )
