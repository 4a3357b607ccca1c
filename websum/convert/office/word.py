"""This module writes a Word document as HTML.

mammoth does the writing. Before that, each step here edits the XML, so that mammoth loses and misnumbers nothing.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from xml.parsers.expat import ExpatError

import mammoth
from lxml import etree

from websum.convert.office.drawings import drawing_html, formula, in_unicode
from websum.convert.office.package import Package, Xml, attribute, element, integer, name_of, text_of
from websum.convert.refusals import damaged, unreadable
from websum.convert.writing import MONOSPACED_FONT, roman
from websum.core.document import Metadata

_CODE_STYLES = ("Source Code", "HTML Preformatted", "Preformatted Text", "Code")
_STYLE_MAP = "\n".join(
    (
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='{name}'] => pre:separator('\\n')" for name in _CODE_STYLES),
        *(f"p[style-name='{name}'] => blockquote > p:fresh" for name in ("Quote", "Quotations", "Block Text")),
        *(f"r[style-name='{name}'] => code" for name in ("Verbatim Char", "HTML Code", "Source Text")),
        "p.MonospacedLine => pre:separator('\\n')",
        "comment-reference => span",
    )
)
# These non-characters carry a list's number, a formula, and the index of a chart or a diagram through mammoth.
_NUMBER_MARK = "\ufdd0"
_FORMULA_MARK = "\ufdd1"
_DRAWING_MARK = "\ufdd2"
_IMPROVEMENTS = {
    rf"<li>((?:<a id=[^<>]*></a>)*){_NUMBER_MARK}(\d+){_NUMBER_MARK}": r'<li value="\2">\1',
    rf"{_NUMBER_MARK}(\d+){_NUMBER_MARK}": r"\1. ",
    rf"{_FORMULA_MARK}([^{_FORMULA_MARK}<]*){_FORMULA_MARK}": r'<math alttext="\1"></math>',
    r'<input checked="checked"[^<>]*>|<input type="checkbox" checked[^<>]*>': "☒",
    r"<input [^<>]*>": "☐",
    r"</?t(?:head|body)>": "",  # A header cell that spans rows would end with its group.
    r' <a href="#comment-ref-[^<>]*>↑</a>': "",
    r'<a href="#(?!(?:foot|end)note-)[^"]*"': "<a",  # A table of contents would repeat the file's URL in each line.
}
_PAGE_NUMBER = re.compile(r"\W*(?:page)?[\W\d]*(?:of)?[\W\d]*", re.IGNORECASE)
_LINK_FIELD = re.compile(
    r'\s*HYPERLINK\s+(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s"\\]+))(?:.*?\\l\s+"(?P<place>[^"]*)")?', re.I
)
_LONGEST_INHERITANCE = 20  # No more of a style's ancestors are looked at.
# These elements only say how text looks. mammoth takes its time by the element, and most of a file's are these.
_LOOKS = [f"{{*}}{name}" for name in ("rFonts", "sz", "szCs", "color", "lang", "spacing", "shd", "tcBorders", "tcMar")]
_CHARACTERS = {"tab": "\t", "br": "\n", "noBreakHyphen": "-"}  # Elements stand for these in a run.
_MAX_PATTERN_LENGTH = 100  # A list's pattern is repeated before each item, so it is cut to this length.
_MAX_COLUMNS = 63  # This is Word's own limit.
_MAX_RAISED_LENGTH = 12  # A longer run that stands high is only set that way.
_MIN_RISE = 4  # A run that stands this many half points high is a superscript.
_MAX_CODE_LINE = 160  # A longer paragraph in monospaced type is prose.
_TWIPS_PER_SPACE = 120  # Indentation is measured in twips, and this is the width of a space in 10-point type.

Settings = dict[str, str]  # Settings hold the value of each property, by the name of its element.


def word_html(package: Package) -> tuple[str, Metadata]:
    """Write the body with its notes and comments, and then each line of the headers and footers once."""
    main = package.main_part("word/document.xml")

    def related(kind: str) -> list[str]:
        return package.related(main, kind) or [f"word/{kind}.xml"]

    styles, numbering = _WordStyles(package.xml(related("styles")[0])), package.xml(related("numbering")[0])
    drawings: list[str] = []
    for path in filter(package.parts.__contains__, (main, *related("footnotes"), *related("endnotes"))):
        root = package.xml(path)
        _keep_what_is_shown(root, styles)
        _mark_drawings(root, package, path, drawings)
        _rewrite_link_fields(root)
        _square_tables(root)
        _mark_paragraphs(root, styles, numbering)
        _mark_code(root, styles)
        _lift_text_boxes(root)
        etree.strip_elements(root, *_LOOKS)
        package.parts[path] = etree.tostring(root)
    html = _mammoth_html(package)
    for pattern, replacement in _IMPROVEMENTS.items():
        html = re.sub(pattern, replacement, html)
    by_mark = {f"{_DRAWING_MARK}{index}{_DRAWING_MARK}": drawing for index, drawing in enumerate(drawings)}
    html = re.sub(rf"{_DRAWING_MARK}\d+{_DRAWING_MARK}", lambda mark: by_mark.pop(mark[0], ""), html)
    margins = (package.xml(path) for kind in ("header", "footer") for path in related(kind))
    lines = dict.fromkeys(line for root in margins for line in _margin_lines(root, styles))
    return html + "".join(element("p", line) for line in lines), package.metadata()


def _mammoth_html(package: Package) -> str:
    try:
        result = mammoth.convert_to_html(
            package.repacked(),
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),  # Only a picture's description is kept.
        )
    except ExpatError as error:
        raise damaged() from error
    except (OSError, LookupError, ValueError, AttributeError) as error:  # mammoth has no errors of its own.
        raise unreadable("a Word document") from error
    return str(result.value)


class _WordStyles:
    """_WordStyles tells the settings of paragraphs and runs, with those that their styles give them."""

    def __init__(self, root: Xml) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        self._inherited: dict[str, Settings] = {}

    def of(self, node: Xml) -> Settings:
        """Return the settings of a paragraph or a run."""
        own = _settings(next(node.iterchildren("{*}pPr", "{*}rPr"), None))
        return self._of_style(own.get("pStyle") or own.get("rStyle", "")) | own

    def runs(self, paragraph: Xml) -> Iterator[tuple[Xml, Settings]]:
        """Yield a paragraph's runs with their settings. The paragraph's style may hide them or give them a font."""
        outer = {name: value for name, value in self.of(paragraph).items() if name in ("vanish", "rFonts")}
        for run in list(paragraph.iter("{*}r")):
            if next(run.iterancestors("{*}p"), None) is paragraph:  # A text box has paragraphs of its own.
                yield run, outer | self.of(run)

    def _of_style(self, name: str) -> Settings:
        if name not in self._inherited:
            found, style = Settings(), self._by_id.get(name)
            for _ in range(_LONGEST_INHERITANCE):
                if style is not None:
                    found = _settings(style.find("{*}pPr")) | _settings(style.find("{*}rPr")) | found
                    style = self._by_id.get(_value(style, "basedOn"))
            self._inherited[name] = found
        return self._inherited[name]


def _settings(properties: Xml | None) -> Settings:
    """Read the children of an element such as `pPr`, and those of its `numPr`. A font is that of Latin text."""
    nodes = [*properties, *properties.iterfind("{*}numPr/*")] if properties is not None else ()
    found = {(name := name_of(node)): attribute(node, "ascii" if name == "rFonts" else "val") for node in nodes}
    return {name: value for name, value in found.items() if value or name != "rFonts"}


class _Numbering:
    """_Numbering counts out the numbers that Word shows before paragraphs, which are not in the text.

    Each level of a list has a `start`, a kind of numeral (`numFmt`) and a pattern (`lvlText`). The pattern "%1.%2"
    shows the counts of the first two levels.
    """

    def __init__(self, root: Xml) -> None:
        schemes = {attribute(scheme, "abstractNumId"): scheme for scheme in root.iterfind("{*}abstractNum")}
        by_style = {_value(scheme, "styleLink"): name for name, scheme in schemes.items()}
        self._lists: dict[str, tuple[str, dict[int, Settings]]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)  # The lists of one scheme count on together.
        for entry in root.iterfind("{*}num"):
            name, scheme = attribute(entry, "numId"), _value(entry, "abstractNumId")
            if style := _value(schemes.get(scheme, entry), "numStyleLink"):  # A list style's own scheme has the levels.
                scheme = by_style.get(style, scheme)
            levels = [*schemes.get(scheme, entry).iterfind("{*}lvl"), *entry.iterfind("{*}lvlOverride/{*}lvl")]
            self._lists[name] = scheme, {integer(attribute(level, "ilvl")): _settings(level) for level in levels}
            for override in entry.iterfind("{*}lvlOverride"):
                if start := _value(override, "startOverride"):
                    self._restarts[name, integer(attribute(override, "ilvl"))] = integer(start)

    def next_label(self, name: str, depth: int, style: str) -> str:
        """Count one more paragraph and return its number. A bullet, or a paragraph outside a list, has none."""
        scheme, levels = self._lists.get(name, ("", {}))
        depth = depth or next((at for at, level in levels.items() if style and level.get("pStyle") == style), 0)
        if depth not in levels:
            return ""
        before, level = self._counts[scheme], levels[depth]
        starts = {at: integer(own.get("start", "")) for at, own in levels.items() if at <= depth}
        counts = self._counts[scheme] = {at: before.get(at, start) for at, start in starts.items()}
        counts[depth] = self._restarts.pop((name, depth), counts[depth] + (depth in before))

        def shown(place: re.Match[str]) -> str:
            form = levels.get(at := int(place[1]) - 1, {}).get("numFmt", "")
            # Legal numbering has only digits, as in "Section 2.01" under "Article II".
            is_legal = _is_on(level, "isLgl") and form != "decimalZero"
            return _spelled(counts[at], "decimal" if is_legal else form) if at in counts else ""

        pattern = "" if level.get("numFmt") == "bullet" else level.get("lvlText", "")[:_MAX_PATTERN_LENGTH]
        return re.sub(r"%(\d)", shown, pattern).strip()


def _keep_what_is_shown(root: Xml, styles: _WordStyles) -> None:
    """Accept tracked changes, drop what is hidden or stands twice, and keep what mammoth would pass over."""
    for choices in list(root.iter("{*}AlternateContent")):  # A text box stands once for new programs, once for old.
        fallback = choices.find("{*}Fallback")
        choices[:] = fallback if fallback is not None and len(fallback) else choices.findall("{*}Choice[1]/*")
    for moved in root.iter("{*}moveFrom"):
        moved.tag = _named(moved, "del")
    for deleted in (*root.iterfind(".//{*}trPr/{*}del/../.."), *root.iterfind(".//{*}del[{*}r]")):
        deleted[:] = deleted.findall("{*}trPr")
    for line_break in root.iter("{*}cr", "{*}br", "{*}ptab"):  # Without these, 12 and 34 would read as 1234.
        line_break.tag = _named(line_break, "tab" if name_of(line_break) == "ptab" else "br")
        line_break.attrib.clear()
    for run, settings in [pair for paragraph in root.iter("{*}p") for pair in styles.runs(paragraph)]:
        if _is_on(settings, "vanish"):
            run.clear()
        elif settings:
            _spell_out(run, settings)
    for maths in list(root.iter("{*}oMath")):
        tex = formula(maths).replace('"', "''")
        maths[:] = [_run(root, f"{_FORMULA_MARK}{tex}{_FORMULA_MARK}")]
    etree.strip_elements(root, "{*}rt", with_tail=False)  # The reading above a word.
    etree.strip_tags(
        root, "{*}oMathPara", "{*}oMath", "{*}AlternateContent", "{*}ruby", "{*}rubyBase", "{*}dir", "{*}bdo"
    )


def _spell_out(run: Xml, settings: Settings) -> None:
    """Write into a run what its font, its style or its height means, since mammoth sees none of them."""
    for text in run.iterchildren("{*}t"):
        text.text = in_unicode(text.text or "", settings.get("rFonts", ""))
    if _is_on(settings, "dstrike"):
        _set(_child(run, "rPr"), "strike", "1")
    height, direction = settings.get("position", ""), settings.get("vertAlign")
    is_first = next(run.itersiblings(run.tag, preceding=True), None) is None
    if integer(height.removeprefix("-")) >= _MIN_RISE and not is_first:
        direction = "subscript" if height.startswith("-") else "superscript"
    if direction and 0 < len(run.findtext("{*}t") or "") <= _MAX_RAISED_LENGTH:
        _set(_child(run, "rPr"), "vertAlign", direction)


def _mark_drawings(root: Xml, package: Package, path: str, drawings: list[str]) -> None:
    """Add the HTML of each chart and SmartArt to `drawings`, and leave its index after the paragraph that holds it."""
    relations = package.relations(path)
    for reference in reversed(root.findall(".//{*}graphicData/*")):
        paragraph = next(reference.iterancestors(_named(root, "p")), None)
        if paragraph is not None and (drawing := drawing_html(reference, package, relations)):
            paragraph.addnext(mark := root.makeelement(_named(root, "p")))
            mark.append(_run(root, f"{_DRAWING_MARK}{len(drawings)}{_DRAWING_MARK}"))
            drawings.append(drawing)


def _rewrite_link_fields(root: Xml) -> None:
    """Leave each link field only its address, since mammoth takes switches such as `\\t "_blank"` for a part of it."""
    for simple in root.iter("{*}fldSimple"):  # mammoth knows only the long form of a field.
        begin, code, separate, end = (etree.SubElement(simple, _named(root, "r")) for _ in range(4))
        for run, kind in ((begin, "begin"), (separate, "separate"), (end, "end")):
            _child(run, "fldChar").set(_named(root, "fldCharType"), kind)
        _child(code, "instrText").text = attribute(simple, "instr")
        simple[:0] = begin, code, separate
    etree.strip_tags(root, "{*}fldSimple")
    fields = list(root.iter("{*}instrText", "{*}fldChar"))
    for is_code, nodes in groupby(fields, lambda node: name_of(node) == "instrText"):
        pieces = list(nodes)
        if is_code and (link := _LINK_FIELD.match("".join(piece.text or "" for piece in pieces))):
            for piece in pieces:
                piece.text = ""
            place = f"#{link['place']}" if link["place"] else ""
            pieces[0].text = f'HYPERLINK "{link["quoted"] or link["bare"] or ""}{place}"'


def _square_tables(root: Xml) -> None:
    """Make each table's first row its header, and give a row that begins further right an empty cell on its left."""
    for row in root.iterfind(".//{*}tbl/{*}tr[1]"):
        _child(_child(row, "trPr"), "tblHeader").attrib.clear()
    for skipped in list(root.iterfind(".//{*}tr/{*}trPr/{*}gridBefore")):
        for _ in range(min(integer(attribute(skipped, "val")), _MAX_COLUMNS)):
            next(skipped.iterancestors()).addnext(root.makeelement(_named(root, "tc")))


def _mark_code(root: Xml, styles: _WordStyles) -> None:
    """Make a listing of paragraphs in monospaced type that follow each other, so that they keep their indentation."""

    def is_code(node: Xml) -> bool:
        if name_of(node) != "p" or styles.of(node).keys() & {"numPr", "outlineLvl"}:  # An item or a heading is none.
            return False
        fonts = (own.get("rFonts", "") for run, own in styles.runs(node) if (run.findtext("{*}t") or "").strip())
        if not all(map(MONOSPACED_FONT.search, fonts)):
            return False
        return node.find(".//{*}txbxContent") is None and max(map(len, _text(node).split("\n"))) <= _MAX_CODE_LINE

    for holder in root.iter("{*}body", "{*}txbxContent", "{*}sdtContent"):
        for is_listing, nodes in groupby(list(holder), is_code):
            lines = [(line, _text(line)) for line in nodes] if is_listing else []
            filled = [at for at, (_, text) in enumerate(lines) if text.strip()]
            if filled and (len(filled) > 1 or re.search(r"^\s|\n", lines[filled[0]][1])):
                _write_listing(root, lines[filled[0] : filled[-1] + 1])


def _write_listing(root: Xml, lines: list[tuple[Xml, str]]) -> None:
    """Give paragraphs the style of code, and spaces in place of the indentation that their settings gave them."""
    settings = (line.find("{*}pPr/{*}ind") for line, _ in lines)
    indents = [
        integer(attribute(own, "left") or attribute(own, "start")) + integer(attribute(own, "firstLine"))
        for own in settings
    ]
    margin = min(indent for indent, (_, text) in zip(indents, lines, strict=True) if text.strip())
    for indent, (line, text) in zip(indents, lines, strict=True):
        _set(properties := _child(line, "pPr"), "pStyle", "MonospacedLine")
        spaces = min(round((indent - margin) / _TWIPS_PER_SPACE), _MAX_CODE_LINE) if text.strip() else 1
        line[:0] = properties, _run(root, " " * spaces)


def _lift_text_boxes(root: Xml) -> None:
    """Move the content of each text box after the paragraph that holds it, as mammoth finds only some kinds of box."""
    for box in reversed(list(root.iter("{*}txbxContent"))):
        if (paragraph := next(box.iterancestors(_named(root, "p")), None)) is not None:
            for content in reversed(list(box)):
                paragraph.addnext(content)


def _text(paragraph: Xml) -> str:
    nodes = paragraph.iterfind(".//{*}r/*")
    return "".join((node.text or "") if name_of(node) == "t" else _CHARACTERS.get(name_of(node), "") for node in nodes)


def _mark_paragraphs(root: Xml, styles: _WordStyles, definitions: Xml) -> None:
    """Make a heading of whatever Word's outline shows, in any language or style, and write out the numbers."""
    in_the_text, in_boxes = _Numbering(definitions), _Numbering(definitions)  # Word counts the two apart.
    boxed = set(root.iterfind(".//{*}txbxContent//{*}p"))
    for paragraph in root.iter("{*}p"):
        numbering = in_boxes if paragraph in boxed else in_the_text
        if (properties := paragraph.find("{*}pPr")) is None or properties.find("{*}rPr/{*}del") is not None:
            continue
        settings = styles.of(paragraph)
        outline, name, depth, style = (settings.get(key, "") for key in ("outlineLvl", "numId", "ilvl", "pStyle"))
        label = numbering.next_label(name, integer(depth), style)
        if is_heading := outline.isdecimal() and integer(outline) < 9:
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


def _margin_lines(root: Xml, styles: _WordStyles) -> Iterator[str]:
    """Yield the lines of a header or a footer, but for its page number."""
    _keep_what_is_shown(root, styles)
    _lift_text_boxes(root)
    for paragraph in root.iter("{*}p"):
        line = " ".join(_text(paragraph).split())
        with_fields = f"{line} {text_of(paragraph)} {attribute(paragraph.find('{*}fldSimple'), 'instr')}"
        if line and not ("PAGE" in with_fields.upper() and len(line) < 40 and _PAGE_NUMBER.fullmatch(line)):
            yield line


def _spelled(count: int, form: str) -> str:
    """Write a count in digits, letters or Roman numerals."""
    spelled = "" if form == "none" else f"{count:02}" if form == "decimalZero" else str(count)
    if form.endswith("Letter") and 0 < count < 1000:
        spelled = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif form.endswith("Roman") and 0 < count < 400:
        spelled = roman(count)
    return spelled.upper() if form.startswith("upper") else spelled


def _is_on(settings: Settings, name: str) -> bool:
    return settings.get(name, "off") not in ("0", "false", "off")


def _value(parent: Xml, name: str) -> str:
    return attribute(parent.find(f"{{*}}{name}"), "val")


def _named(beside: Xml, name: str) -> str:
    """Return a tag in the namespace of the element `beside`."""
    return etree.QName(etree.QName(beside).namespace, name).text


def _child(parent: Xml, name: str) -> Xml:
    """Return a child element, which is added if it is missing."""
    found = parent.find(_named(parent, name))
    return etree.SubElement(parent, _named(parent, name)) if found is None else found


def _set(parent: Xml, name: str, value: str) -> None:
    _child(parent, name).set(_named(parent, "val"), value)


def _run(root: Xml, text: str) -> Xml:
    run = root.makeelement(_named(root, "r"))
    _child(run, "t").text = text
    return run
