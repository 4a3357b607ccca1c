"""This module reads the cells of XLSX, XLS and ODS workbooks, each as the Markdown of what its user sees.

calamine reads the values of Excel's formats. What it leaves out, such as number formats, raised text and notes, comes
from an XLSX file's XML, and from xlrd for XLS. An ODS file holds the shown text of each cell, and is read directly.
"""

from __future__ import annotations

import html
import io
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from websum.convert.office.numbers import BUILT_IN_FORMATS, NUMBER, shown, unrounded
from websum.convert.office.package import MARKUP_FACTOR, Package, Xml, attribute, integer, name_of, text_of
from websum.convert.refusals import locked, too_large, too_much_text, unreadable
from websum.convert.writing import escape_target, escape_text, lettered, visible
from websum.core.errors import ConversionError

MAX_CELLS = 20_000_000  # calamine holds 32 bytes for each cell in the rectangle around a sheet's values.

Place = tuple[int, int]  # A Place is a row and a column, which count from 0.
Row = dict[int, str]  # The Markdown of each filled cell, by column.
Run = tuple[str, str]  # A piece of a cell's text, and "sup", "sub" or nothing.

_FOLLOWABLE = re.compile(r"(?:https?://|mailto:)[^\s<>]+")
_PLAIN = re.compile(r"[A-Za-z0-9.,:%$€-]++(?: [A-Za-z0-9.,:%$€-]++)*+")  # Most cells need no escapes or cleaning.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?=[^<>]*?\br="([A-Z]{1,3})(\d{1,7})")([^<>]*+)(?<!/)>\s*+<(?!/)')
_UNNAMED_CELL = re.compile(rb'c(?<=[<:]c)(?:>| (?![^<>]*?\br="))')
_CELL_NAME = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_STYLE = re.compile(rb'\bs="(\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^<>]*?(?:/>|>([^<]*+)</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>([^<]*+))?")
_LONG_INTEGER = re.compile(rb"<(?:\w+:)?v>(-?\d{16,40})<")
_INLINE_TEXT = re.compile(rb"<((?:\w+:)?is)>.*?</\1>", re.DOTALL)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?v>(\d{1,9})<")
_ON = ("", "1", "true")
_BOLD_WEIGHT = 700
_XLS_FORMULA = 0x06  # This and the next are types of record.
_XLS_END = 0x0A
_XLS_FORMULA_HEAD = struct.Struct("<HH2x8sH4xH")  # Row, column, result, flags, and the length of the tokens.
_XLS_CALCULATE_ON_OPENING = 0x02
_MAX_COLUMNS = 16_384  # No spreadsheet has more.


@dataclass
class Sheet:
    """A Sheet holds its rows with their numbers, and what is needed to lay them out."""

    name: str
    is_hidden: bool = False
    rows: Iterable[tuple[int, Row]] = ()
    last_rows: dict[Place, int] = field(default_factory=dict)  # Where each cell that is merged downwards ends.
    bold: set[Place] = field(default_factory=set)
    notes: dict[str, str] = field(default_factory=dict)  # The key is the cell's name, such as "B7".


@dataclass
class _ExcelSheet(Sheet):
    """An _ExcelSheet also holds the details of its cells that calamine does not tell."""

    formats: dict[Place, str] = field(default_factory=dict)
    texts: dict[Place, str] = field(default_factory=dict)  # This Markdown stands in place of calamine's value.
    links: dict[Place, str] = field(default_factory=dict)


def read_sheets(body: bytes, package: Package | None, most_bytes: int) -> Iterator[Sheet]:
    """Yield the sheets that a user can show. `package` is the unpacked file, unless it is XLS."""
    if package and "content.xml" in package.parts:
        yield from _OdsReader(package).sheets()
        return
    try:
        sheets = list(_XlsxReader(package, most_bytes).sheets()) if package else []  # This checks the size first.
        workbook = CalamineWorkbook.from_filelike(package.repacked() if package else io.BytesIO(body))
        by_name = {sheet.name: sheet for sheet in (sheets if package else _xls_sheets(body))}
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible != SheetVisibleEnum.VeryHidden:
                source = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                sheet = by_name.get(about.name) or _ExcelSheet(about.name)
                sheet.is_hidden = about.visible == SheetVisibleEnum.Hidden
                sheet.last_rows = {start: end[0] for start, end in source.merged_cell_ranges if end[0] > start[0]}
                values = source.to_python(skip_empty_area=True, preserve_errors=True)
                yield replace(sheet, rows=_rows(values, source.start or (0, 0), sheet))
    except PasswordError:
        raise locked() from None
    except CalamineError as error:
        raise unreadable("a workbook") from error


def _rows(values: Iterable[Iterable[object]], start: Place, details: _ExcelSheet) -> Iterator[tuple[int, Row]]:
    """Write calamine's values, whose first stands at `start`, with their details."""
    own: dict[int, Row] = {}
    for (number, column), text in details.texts.items():
        own.setdefault(number, {})[column] = text
    by_number = dict(enumerate(values, start[0]))
    for number in sorted(by_number.keys() | own.keys()):
        row = own.get(number, {})
        for column, value in enumerate(by_number.pop(number, ()), start[1]):
            if column not in row and value != "":
                place = number, column
                text = value.value if isinstance(value, CellError) else shown(value, details.formats.get(place, ""))
                link = details.links.get(place, "")
                row[column] = text if not link and _PLAIN.fullmatch(text) else _markdown([(text, "")], link)
        yield number, row


def _markdown(runs: list[Run], link: str = "") -> str:
    """Write a cell's text on one line, with raised and lowered parts as a web page has them."""
    is_link = bool(link and _FOLLOWABLE.fullmatch(link))
    pieces = []
    for tag, group in groupby(runs, lambda run: run[1]):
        text = escape_text(visible("".join([run[0] for run in group]), code=True), in_link=is_link)
        pieces.append(f"<{tag}>{text}</{tag}>" if tag and text.strip() else text)
    text = "<br>".join(filter(None, [" ".join(line.split()) for line in "".join(pieces).splitlines()]))
    return f"[{text}]({escape_target(link)})" if is_link and text else text


class _XlsxReader:
    """An _XlsxReader finds the details of an XLSX file. It searches the sheets' XML, which is quicker than parsing."""

    def __init__(self, package: Package, most_bytes: int) -> None:
        self._package, self._most_bytes = package, most_bytes
        self._workbook = package.xml("xl/workbook.xml")
        # A library that cannot calculate writes 0 for each result, and asks for all to be calculated on opening.
        self._awaits_results = attribute(self._workbook.find("{*}calcPr"), "fullCalcOnLoad") in ("1", "true")
        self._texts = re.split(rb"<(?:\w+:)?si(?:>|(?=/>))", package.parts.get("xl/sharedStrings.xml", b""))[1:]
        self._raised = {at: _raised_text(source) for at, source in enumerate(self._texts) if b"vertAlign" in source}
        styles = package.xml("xl/styles.xml")
        codes = {
            integer(entry.get("numFmtId", "")): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/*")
        }
        codes = BUILT_IN_FORMATS | {key: code for key, code in codes.items() if code.lower() != "general"}
        fonts = enumerate(font.find("{*}b") for font in styles.iterfind("{*}fonts/*"))
        bold_fonts = {at for at, bold in fonts if bold is not None and attribute(bold, "val") in _ON}
        self._styles = {  # For each style, this holds its number format and whether it is bold.
            b"%d" % at: (codes.get(integer(style.get("numFmtId", ""))), integer(style.get("fontId", "")) in bold_fonts)
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def sheets(self) -> Iterator[_ExcelSheet]:
        """Yield each sheet with its details but no rows. A small file that stands for a vast one is refused."""
        relations = self._package.relations("xl/workbook.xml")
        for entry in self._workbook.iterfind("{*}sheets/{*}sheet"):
            _, path = relations.get(attribute(entry, "id"), ("", ""))
            details, source = _ExcelSheet(entry.get("name", "")), self._package.parts.get(path, b"")
            self._read_cells(_with_names(self._package.xml(path)) if _UNNAMED_CELL.search(source) else source, details)
            self._read_links(path, details)
            self._read_notes(path, details)
            yield details

    def _read_cells(self, source: bytes, details: _ExcelSheet) -> None:
        """Note each cell's format and weight, and its text where calamine's value would be wrong."""
        columns: dict[bytes, int] = {}
        rows, text_size = set(), 0
        has_inline_marks = b"vertAlign" in source
        for cell in _FILLED_CELL.finditer(source):
            letters, digits, attributes = cell.groups()
            if letters not in columns:
                columns[letters] = _column(letters.decode())
            place, content = (int(digits) - 1, columns[letters]), cell.end() - 1
            rows.add(place[0])
            if style := _STYLE.search(attributes):
                code, is_bold = self._styles.get(style[1], (None, False))
                if code:
                    details.formats[place] = code
                if is_bold:
                    details.bold.add(place)
            if b't="s"' in attributes:
                index = int(found[1]) if (found := _SHARED_TEXT.match(source, content)) else -1
                text_size += len(self._texts[index]) if 0 <= index < len(self._texts) else 0
                if text := self._raised.get(index):
                    details.texts[place] = text
            elif formula := _FORMULA.match(source, content):
                if (formula[2] == b"0" and self._awaits_results) or (not formula[2] and b't="str"' not in attributes):
                    details.texts[place] = _uncalculated(html.unescape((formula[1] or b"").decode(errors="replace")))
            elif number := _LONG_INTEGER.match(source, content):  # calamine would round it to a float.
                details.texts[place] = number[1].decode()
            elif has_inline_marks and (inline := _INLINE_TEXT.match(source, content)) and b"vertAlign" in inline[0]:
                details.texts[place] = _raised_text(inline[0])
        if text_size > MARKUP_FACTOR * self._most_bytes:
            raise too_much_text(self._most_bytes)
        if rows and (max(columns.values()) - min(columns.values()) + 1) * (max(rows) - min(rows) + 1) > MAX_CELLS:
            raise _too_many_cells()

    def _read_links(self, path: str, details: _ExcelSheet) -> None:
        relations = self._package.relations(path)
        source = self._package.parts.get(path, b"").decode(errors="replace") if relations else ""
        for tag in re.findall(r"<(?:\w+:)?hyperlink [^<>]*+>", source):
            link = dict(re.findall(r'\b(\w++)="([^"]*)"', tag))
            if (cell := _CELL_NAME.match(link.get("ref", ""))) and link.get("id") in relations:
                fragment = quote(html.unescape(link.get("location", "")), safe="%/:?@!$&'*+,;=")
                url = relations[link["id"]][1]
                details.links[int(cell[2]) - 1, _column(cell[1])] = f"{url}#{fragment}" if fragment else url

    def _read_notes(self, path: str, details: _ExcelSheet) -> None:
        threads = self._package.related(path, "threadedComment")
        for part in (*threads, *self._package.related(path, "comments")):
            known = set(details.notes) if part not in threads else ()  # A thread is also a note, for older programs.
            for note in self._package.xml(part).iter("{*}comment", "{*}threadedComment"):
                if (name := note.get("ref", "")) not in known and name.isalnum():
                    texts = (details.notes.get(name, ""), *map(text_of, note.iterfind("{*}text")))
                    details.notes[name] = " ".join(texts).strip()


def _with_names(sheet: Xml) -> bytes:
    """Return a sheet's XML with a name on each cell. A file may leave it out where a cell follows the one before."""
    number = 0
    for row in sheet.iter("{*}row"):
        number, column = integer(row.get("r", "")) or number + 1, -1
        for cell in row.iterfind("{*}c"):
            column = _column(own[1]) if (own := _CELL_NAME.match(cell.get("r", ""))) else column + 1
            cell.set("r", _name((number - 1, column)))
    return etree.tostring(sheet)


def _raised_text(source: bytes) -> str:
    """Write the XML of an XLSX text whose runs may be raised or lowered."""
    runs = []
    for run in re.findall(r"(?s)<((?:\w+:)?r)>(.*?)</\1>", source.decode(errors="replace")):
        text = re.search(r"<(?:\w+:)?t\b[^<>]*>([^<]*)", run[1])
        position = re.search(r'val="(su[pb])\w*script"', run[1])
        runs.append((html.unescape(text[1]) if text else "", position[1] if position else ""))
    return _markdown(runs)


def _xls_sheets(body: bytes) -> Iterator[_ExcelSheet]:
    """Yield each sheet of an XLS file with its details, but no rows yet."""
    import xlrd

    try:
        book = xlrd.open_workbook(  # With `on_demand`, xlrd keeps the file's records, in which the formulas are.
            file_contents=body, formatting_info=True, ragged_rows=True, on_demand=True, logfile=io.StringIO()
        )
        sheets = book.sheets()
    except Exception as error:  # xlrd also refuses a file with assertions and plain errors.
        raise unreadable("a workbook") from error
    codes = {key: entry.format_str for key, entry in book.format_map.items() if entry.format_str != "General"}
    tags = dict(enumerate({1: "sup", 2: "sub"}.get(font.escapement, "") for font in book.font_list))
    bold_fonts = {at for at, font in enumerate(book.font_list) if font.weight >= _BOLD_WEIGHT}
    formulas = [list(_xls_formulas(book, sheet.number)) for sheet in sheets]
    # A true result may be empty or 0 too. So a file counts as never calculated only if no formula has another.
    awaits_results = not any(formula.has_result for own in formulas for formula in own)
    for sheet, own in zip(sheets, formulas, strict=True):
        details = _ExcelSheet(sheet.name)
        if awaits_results:
            details.texts = {formula.place: _uncalculated(_decompiled(book, formula)) for formula in own}
        for place in ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row))):
            if sheet.cell_type(*place) in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            style = book.xf_list[sheet.cell_xf_index(*place)]
            if code := codes.get(style.format_key):
                details.formats[place] = code
            if style.font_index in bold_fonts:
                details.bold.add(place)
            fonts = [(0, style.font_index), *(sheet.rich_text_runlist_map.get(place) or ())]
            if len(fonts) > 1 and any(tags.get(font) for _, font in fonts):
                text, ends = sheet.cell_value(*place), [*(start for start, _ in fonts[1:]), None]
                runs = [(text[start:end], tags.get(font, "")) for (start, font), end in zip(fonts, ends, strict=True)]
                details.texts[place] = _markdown(runs)
        details.links = {place: link.url_or_path for place, link in sheet.hyperlink_map.items() if link.type == "url"}
        details.notes = {_name(place): note.text for place, note in sheet.cell_note_map.items()}
        yield details


class _XlsFormula(NamedTuple):
    place: Place
    has_result: bool
    tokens: bytes


def _xls_formulas(book: Any, sheet_number: int) -> Iterator[_XlsFormula]:
    """Yield the formulas among a sheet's records. xlrd and calamine give only their results."""
    records, position = book.mem, book._sh_abs_posn[sheet_number]
    while position + 4 <= len(records):
        kind, length = struct.unpack_from("<HH", records, position)
        if kind == _XLS_END:
            return
        if kind == _XLS_FORMULA and length >= _XLS_FORMULA_HEAD.size:
            row, column, result, flags, size = _XLS_FORMULA_HEAD.unpack_from(records, position + 4)
            # A library that cannot calculate writes an empty text, or 0 and a request to calculate on opening.
            is_empty = result[0] == 3 and result[6:] == b"\xff\xff"
            is_stand_in = is_empty or (not any(result) and flags & _XLS_CALCULATE_ON_OPENING)
            tokens = position + 4 + _XLS_FORMULA_HEAD.size
            yield _XlsFormula((row, column), not is_stand_in, records[tokens : tokens + size])
        position += 4 + length


def _decompiled(book: Any, formula: _XlsFormula) -> str:
    """Return the text of an XLS formula, or "" if xlrd cannot tell it."""
    from xlrd.formula import FMLA_TYPE_CELL, decompile_formula

    try:
        text = decompile_formula(book, formula.tokens, len(formula.tokens), FMLA_TYPE_CELL, *formula.place)
    except Exception:  # xlrd meets a token that it does not know with assertions and plain errors.
        return ""
    return re.sub(r"""("[^"]*"|'[^']*')|(?<=\d)\.0\b""", r"\1", text or "")  # xlrd writes 2 as 2.0.


def _uncalculated(formula: str) -> str:
    """Write a cell whose formula has no result."""
    return _markdown([(f"={formula}" if formula else "[formula, not calculated]", "")])


class _OdsReader:
    """An _OdsReader reads an OpenDocument spreadsheet."""

    def __init__(self, package: Package) -> None:
        if b"encryption-data" in package.parts.get("META-INF/manifest.xml", b""):
            raise locked()
        self._content = package.xml("content.xml")
        self._styles: dict[str, dict[str, str]] = {}  # The properties of each style, with those that it inherits.
        for style in (style for root in (package.xml("styles.xml"), self._content) for style in root.iter("{*}style")):
            own = {etree.QName(key).localname: str(value) for child in style for key, value in child.items()}
            self._styles[attribute(style, "name")] = self._styles.get(attribute(style, "parent-style-name"), {}) | own

    def sheets(self) -> Iterator[Sheet]:
        for table in self._content.iterfind("{*}body/{*}spreadsheet/{*}table"):
            sheet = Sheet(attribute(table, "name"), self._property(table, "display") == "false")
            sheet.rows = self._rows(table, sheet)
            yield sheet

    def _rows(self, table: Xml, sheet: Sheet) -> Iterator[tuple[int, Row]]:
        """Yield the filled rows. The file says "repeat" for equal neighbours, often a million empty ones."""
        number = size = 0
        for source in table.iter("{*}table-row"):
            row: Row = {}
            column = 0
            for cell in source:
                count = _count(cell, "number-columns-repeated")
                if name_of(cell) == "table-cell" and (text := self._text(cell)):
                    if column + count > _MAX_COLUMNS:
                        raise _too_many_cells()
                    row |= dict.fromkeys(range(column, column + count), text)
                    if self._property(cell, "font-weight") == "bold":
                        sheet.bold.update((number, at) for at in range(column, column + count))
                    if (height := _count(cell, "number-rows-spanned")) > 1:
                        sheet.last_rows[number, column] = number + height - 1
                if notes := cell.findall("{*}annotation/{*}p"):
                    sheet.notes[_name((number, column))] = " ".join(map(text_of, notes))
                column += count
            count = _count(source, "number-rows-repeated")
            if (size := size + len(row) * count) > MAX_CELLS:
                raise _too_many_cells()
            yield from ((at, dict(row)) for at in range(number, number + count * bool(row)))
            number += count

    def _text(self, cell: Xml) -> str:
        """Write a cell as it is shown, but with all the digits of its number, and with its date the ISO way."""
        values = {str(key).rpartition("}")[2]: str(value) for key, value in reversed(cell.items())}
        paragraphs = cell.findall("{*}p")
        runs = [run for paragraph in paragraphs for run in (*self._runs(paragraph, ""), ("\n", ""))]
        text, kind = "".join([run[0] for run in runs]).strip(), values.get("value-type")
        if kind in ("float", "percentage", "currency") and NUMBER.fullmatch(values.get("value", "")):
            runs = [(unrounded(text, float(values["value"]), kind == "percentage"), "")]
        elif kind == "date" and "date-value" in values:
            with suppress(ValueError):  # A date that no calendar has, such as 0000-00-00, stays as it is shown.
                runs = [(shown(datetime.fromisoformat(values["date-value"]).replace(tzinfo=None)), "")]
        elif not text:
            fallbacks = (values.get(name, "") for name in ("string-value", "boolean-value", "time-value"))
            formula = values.get("formula", "").removeprefix("of:") if not (paragraphs or kind) else ""
            runs = [(next(filter(None, fallbacks), formula), "")]
        return _markdown(runs, attribute(cell.find("{*}p//{*}a"), "href") if paragraphs else "")

    def _runs(self, node: Xml, tag: str) -> Iterator[Run]:
        position = self._property(node, "text-position") if name_of(node) == "span" else ""
        if position and not position.startswith("0"):
            tag = "sub" if position.startswith(("sub", "-")) else "sup"
        yield {"s": " ", "tab": " ", "line-break": "\n"}.get(name_of(node), node.text or ""), tag
        for child in node:
            yield from self._runs(child, tag)
            yield child.tail or "", tag

    def _property(self, node: Xml, name: str) -> str:
        return self._styles.get(attribute(node, "style-name"), {}).get(name, "")


def _count(node: Xml, name: str) -> int:
    return integer(attribute(node, name)) or 1


def _column(letters: str) -> int:
    """Return the index of a column, such as 1 for "B"."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _name(place: Place) -> str:
    """Return a cell's name, such as "B7"."""
    return f"{lettered(place[1] + 1).upper()}{place[0] + 1}"


def _too_many_cells() -> ConversionError:
    return too_large(f"{MAX_CELLS // 1_000_000} million cells in a sheet, empty ones included", can_be_raised=False)
