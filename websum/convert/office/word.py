"""A Word document as HTML. mammoth writes it, once what mammoth would lose or misnumber has been put in plain runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import mammoth
from lxml import etree

from websum.convert.office.package import Package, Xml, attribute, element, formula
from websum.core.document import Metadata

_CODE_STYLES = ("Source Code", "HTML Preformatted", "Preformatted Text", "Code")
_STYLE_MAP = "\n".join(
    (
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='{name}'] => pre:separator('\\n')" for name in _CODE_STYLES),
        *(f"p[style-name='{name}'] => blockquote > p:fresh" for name in ("Quote", "Quotations", "Block Text")),
        *(f"r[style-name='{name}'] => code" for name in ("Verbatim Char", "HTML Code", "Source Text")),
        "comment-reference => span",
    )
)
_NUMBER_MARK, _FORMULA_MARK = "\ufdd0", "\ufdd1"  # Non-characters, which carry these through mammoth.
_IMPROVEMENTS = {
    rf"<li>((?:<a id=[^<>]*></a>)*){_NUMBER_MARK}(\d+){_NUMBER_MARK}": r'<li value="\2">\1',
    rf"{_NUMBER_MARK}(\d+){_NUMBER_MARK}": r"\1. ",
    rf"{_FORMULA_MARK}([^{_FORMULA_MARK}<]*){_FORMULA_MARK}": r'<math alttext="\1"></math>',
    r'<input checked="checked"[^<>]*>|<input type="checkbox" checked[^<>]*>': "☒",
    r"<input [^<>]*>": "☐",
    r' <a href="#comment-ref-[^<>]*>↑</a>': "",
    r'<a href="#(?!(?:foot|end)note-)[^"]*"': "<a",  # A table of contents would repeat the file's URL in each line.
}
_ROMAN = {100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_PAGE_NUMBER = re.compile(r"\W*(?:page)?[\W\d]*(?:of)?[\W\d]*", re.IGNORECASE)
_LONGEST_INHERITANCE = 20


def word_html(package: Package) -> tuple[str, Metadata]:
    (main, *_) = package.related("", "officeDocument") or ["word/document.xml"]

    def related(kind: str) -> list[str]:
        return package.related(main, kind) or [f"word/{kind}.xml"]

    styles = _Styles(package.xml(related("styles")[0]))
    for path in filter(package.parts.__contains__, (main, *related("footnotes"), *related("endnotes"))):
        root = package.xml(path)
        _keep_what_is_shown(root, styles)
        _mark_paragraphs(root, styles, _Numbering(package.xml(related("numbering")[0])))
        package.parts[path] = etree.tostring(root)
    html: str = mammoth.convert_to_html(
        package.repacked(),
        style_map=_STYLE_MAP,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),  # Only its description.
    ).value
    for pattern, replacement in _IMPROVEMENTS.items():
        html = re.sub(pattern, replacement, html)
    margins = (package.xml(path) for kind in ("header", "footer") for path in related(kind))
    lines = dict.fromkeys(line for root in margins for line in _margin_lines(root, styles))
    return html + "".join(element("p", line) for line in lines), package.metadata()


class _Styles:
    def __init__(self, root: Xml) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        self._inherited: dict[tuple[str, str], Xml | None] = {}

    def setting(self, properties: Xml | None, path: str) -> Xml | None:
        """One of a paragraph's or a run's properties: its own, or else its style's."""
        if properties is None:
            return None
        if (own := properties.find(path)) is not None:
            return own
        style = next(properties.iterchildren("{*}pStyle", "{*}rStyle"), None)
        key = attribute(style, "val"), f"{properties.tag}/{path}"
        if key not in self._inherited:
            found = (ancestor.find(key[1]) for ancestor in self._ancestry(key[0]))
            self._inherited[key] = next((setting for setting in found if setting is not None), None)
        return self._inherited[key]

    def _ancestry(self, name: str) -> Iterator[Xml]:
        for _ in range(_LONGEST_INHERITANCE):
            if (style := self._by_id.get(name)) is None:
                return
            yield style
            name = _value(style, "basedOn")


class _Level(NamedTuple):
    start: int
    form: str
    pattern: str  # Such as "%1.%2", for the counts of the first two levels.
    style: str


class _Numbering:
    """The numbers that Word shows before paragraphs. They are not in the text, and clauses are cited by them."""

    def __init__(self, root: Xml) -> None:
        schemes = {attribute(scheme, "abstractNumId"): scheme for scheme in root.iterfind("{*}abstractNum")}
        self._lists: dict[str, tuple[str, dict[int, _Level]]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)  # The lists of one scheme count on together.
        for entry in root.iterfind("{*}num"):
            name, scheme = attribute(entry, "numId"), _value(entry, "abstractNumId")
            levels = [*schemes.get(scheme, entry).iterfind("{*}lvl"), *entry.iterfind("{*}lvlOverride/{*}lvl")]
            self._lists[name] = scheme, {_integer(attribute(level, "ilvl")): _level(level) for level in levels}
            for override in entry.iterfind("{*}lvlOverride"):
                if start := _value(override, "startOverride"):
                    self._restarts[name, _integer(attribute(override, "ilvl"))] = _integer(start)

    def next_label(self, name: str, depth: int, style: str) -> str:
        """Empty for a bullet, or outside a list."""
        scheme, levels = self._lists.get(name, ("", {}))
        depth = depth or next((at for at, level in levels.items() if style and level.style == style), 0)
        if depth not in levels:
            return ""
        before = self._counts[scheme]
        counts = self._counts[scheme] = {at: before.get(at, level.start) for at, level in levels.items() if at < depth}
        counts[depth] = self._restarts.pop((name, depth), before.get(depth, levels[depth].start - 1) + 1)

        def shown(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return _spelled(counts[at], levels[at].form) if at in counts else ""

        return "" if levels[depth].form == "bullet" else re.sub(r"%(\d)", shown, levels[depth].pattern[:100]).strip()


def _keep_what_is_shown(root: Xml, styles: _Styles) -> None:
    for properties in list(root.iterfind(".//{*}r/{*}rPr")):
        hidden = styles.setting(properties, "{*}vanish")
        if hidden is not None and attribute(hidden, "val") not in ("0", "false", "off"):
            for run in list(properties.iterancestors())[:1]:
                run.clear()
    for maths in list(root.iter("{*}oMath")):
        tex = formula(maths).replace('"', "''")
        maths[:] = [_run(root, f"{_FORMULA_MARK}{tex}{_FORMULA_MARK}")]
    etree.strip_elements(root, "{*}rt", with_tail=False)  # The reading above a word.
    etree.strip_tags(root, "{*}oMathPara", "{*}oMath", "{*}fldSimple", "{*}ruby", "{*}rubyBase", "{*}dir", "{*}bdo")
    for row in root.iterfind(".//{*}tbl/{*}tr[1]"):
        _child(_child(row, "trPr"), "tblHeader").attrib.clear()


def _mark_paragraphs(root: Xml, styles: _Styles, numbering: _Numbering) -> None:
    """Make a heading of whatever Word's outline shows, in any language or style, and write out the numbers."""
    for paragraph in root.iter("{*}p"):
        if (properties := paragraph.find("{*}pPr")) is None or properties.find("{*}rPr/{*}del") is not None:
            continue
        outline, name, depth = (
            attribute(styles.setting(properties, path), "val")
            for path in ("{*}outlineLvl", "{*}numPr/{*}numId", "{*}numPr/{*}ilvl")
        )
        label = numbering.next_label(name, _integer(depth), _value(properties, "pStyle"))
        if is_heading := outline.isdecimal() and _integer(outline) < 9:
            _set(properties, "pStyle", f"Heading{min(int(outline) + 1, 6)}")
        if not label:
            continue
        if re.fullmatch(r"\d+\.", label) and not is_heading:
            label = f"{_NUMBER_MARK}{label[:-1]}{_NUMBER_MARK}"
        else:  # Markdown has no such list, so it becomes a paragraph.
            _set(_child(properties, "numPr"), "numId", "0")
            _set(_child(properties, "numPr"), "ilvl", "0")
            label += " "
        properties.addnext(_run(root, label))


def _margin_lines(root: Xml, styles: _Styles) -> Iterator[str]:
    _keep_what_is_shown(root, styles)
    for paragraph in root.iter("{*}p"):
        line = " ".join("".join(node.text or " " for node in paragraph.iter("{*}t", "{*}tab")).split())
        if not _PAGE_NUMBER.fullmatch(line[:40]):
            yield line


def _level(level: Xml) -> _Level:
    start, form, pattern, style = (_value(level, name) for name in ("start", "numFmt", "lvlText", "pStyle"))
    return _Level(_integer(start), form, pattern, style)


def _spelled(count: int, form: str) -> str:
    spelled = "" if form == "none" else f"{count:02}" if form == "decimalZero" else str(count)
    if form.endswith("Letter") and 0 < count < 1000:
        spelled = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif form.endswith("Roman") and 0 < count < 400:
        spelled = ""
        for worth, letters in _ROMAN.items():
            times, count = divmod(count, worth)
            spelled += letters * times
    return spelled.upper() if form.startswith("upper") else spelled


def _integer(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _value(parent: Xml, name: str) -> str:
    return attribute(parent.find(f"{{*}}{name}"), "val")


def _named(beside: Xml, name: str) -> str:
    return etree.QName(etree.QName(beside).namespace, name).text


def _child(parent: Xml, name: str) -> Xml:
    found = parent.find(_named(parent, name))
    return etree.SubElement(parent, _named(parent, name)) if found is None else found


def _set(parent: Xml, name: str, value: str) -> None:
    _child(parent, name).set(_named(parent, "val"), value)


def _run(root: Xml, text: str) -> Xml:
    run = root.makeelement(_named(root, "r"))
    _child(run, "t").text = text
    return run
