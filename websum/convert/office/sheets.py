"""A workbook as Markdown: a section for each sheet, with its tables and the notes on its cells.

calamine reads the values. What it leaves out of an XLSX file, such as formats, links and notes, is read from the XML.
"""

from __future__ import annotations

import html
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import groupby

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from websum.convert.html.escapes import escape_line_starts, escape_target, escape_text
from websum.convert.html.grid import MAX_REPEATED_LENGTH
from websum.convert.office.package import (
    MARKUP_FACTOR,
    TEXT_FACTOR,
    Package,
    attribute,
    locked,
    refusing_damage,
    text_of,
    too_much_text,
)
from websum.convert.sniff import KIND_NAMES, too_large
from websum.core.document import Metadata

MAX_CELLS = 20_000_000  # In the rectangle around a sheet's values. calamine holds 32 bytes for each, even if empty.

Place = tuple[int, int]  # Row and column, from 0.

_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # Built in, so a file does not spell them out.
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?=[^<>]*?\br="([A-Z]{1,3})(\d{1,7})")([^<>]*+)(?<!/)><(?!/)')
_STYLE = re.compile(rb'\bs="(\d+)"')
_UNCALCULATED = re.compile(rb"<f>([^<]*+)</f>(?:<v ?/>|<v></v>)?</c>")
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*+><(?:\w+:)?v>(\d{1,9})<')


@dataclass
class _Details:
    formats: dict[Place, str] = field(default_factory=dict)
    errors_and_formulas: dict[Place, str] = field(default_factory=dict)
    links: dict[Place, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


@refusing_damage(KIND_NAMES["workbook"])
def workbook_markdown(body: bytes, most_bytes: int) -> tuple[str, Metadata]:
    package = Package(body, most_bytes) if body.startswith(b"PK") else None
    room = TEXT_FACTOR * most_bytes
    details = dict(_details(package, most_bytes)) if package else {}
    try:
        workbook = CalamineWorkbook.from_filelike(package.repacked() if package else io.BytesIO(body))
    except PasswordError:
        raise locked() from None
    lines: list[str] = []
    for about in workbook.sheets_metadata:
        # A reader can show a hidden sheet, but not a "very hidden" one.
        if about.typ != SheetTypeEnum.WorkSheet or about.visible == SheetVisibleEnum.VeryHidden:
            continue
        first = len(lines)
        for line in _sheet(workbook.get_sheet_by_name(about.name), details.get(about.name, _Details())):
            lines.append(line)
            if (room := room - len(line)) < 0:
                raise too_much_text(most_bytes)
        if len(lines) > first:
            hidden = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
            lines.insert(first, f"\n## {escape_text(about.name)}{hidden}")
    return "\n".join(lines).strip(), package.metadata() if package else Metadata()


def _sheet(sheet: CalamineSheet, details: _Details) -> Iterator[str]:
    """Titles and notes as paragraphs, and a table for each group of rows that has a header of its own."""
    groups: list[list[dict[int, str]]] = []
    for is_filled, found in groupby(_rows(sheet, details), bool):
        if not is_filled:
            continue
        rows = list(found)
        is_header = len(rows) > 1 and not any(text.lstrip("-")[:1].isdigit() for text in list(rows[0].values())[1:])
        has_figures = any(text.lstrip("-")[:1].isdigit() for row in rows[1:4] for text in row.values())
        if groups and len(rows[0]) > 1 and len(groups[-1][-1]) > 1 and not (is_header and has_figures):
            groups[-1] += rows  # The blank row was only for space.
        else:
            groups.append(rows)
    for rows in groups:
        titles = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
        if titles > 5 and titles < len(rows):  # A table whose first rows have one value.
            titles = 0
        if titles:
            yield ""
            yield from (
                escape_line_starts(text.replace("<br>", "\n")) for row in rows[:titles] for text in row.values()
            )
        columns = sorted({column for row in rows[titles:] for column in row})
        for index, row in enumerate(rows[titles:]):
            line = "| " + " | ".join([row.get(column, "").replace("|", r"\|") for column in columns]) + " |"
            yield line if index else f"\n{line}\n{'|---' * len(columns)}|"
    for cell, note in details.notes.items():
        yield f"\nNote on {cell}: {escape_text(note)}"


def _rows(sheet: CalamineSheet, details: _Details) -> Iterator[dict[int, str]]:
    """Each row's texts by column. A cell merged downwards is repeated, so that a row can be quoted alone."""
    top, left = sheet.start or (0, 0)
    merged = {start: end[0] for start, end in sheet.merged_cell_ranges or () if end[0] > start[0]}
    added: dict[int, dict[int, str]] = {}
    for (number, column), text in details.errors_and_formulas.items():
        added.setdefault(number, {})[column] = escape_text(text)
    values = dict(enumerate(sheet.to_python(skip_empty_area=True), top))
    hanging: dict[int, tuple[int, str]] = {}
    previous = top
    for number in sorted(values.keys() | added.keys()):
        row = added.get(number, {})
        for column, value in enumerate(values.pop(number, ()), left):
            if value != "" and (text := _shown(value, details.formats.get((number, column), ""))):
                link = details.links.get((number, column))
                row[column] = f"[{escape_text(text, in_link=True)}]({link})" if link else escape_text(text)
                row[column] = row[column].replace("\n", "<br>")
                if (number, column) in merged and len(text) <= MAX_REPEATED_LENGTH:
                    hanging[column] = merged[number, column], row[column]
        if number > previous + 1:
            yield {}
        previous = number
        hanging = {column: span for column, span in hanging.items() if span[0] >= number}
        yield dict(sorted(({column: text for column, (_, text) in hanging.items()} | row).items())) if row else row


def _shown(value: object, number_format: str) -> str:
    """To the 15 digits that a spreadsheet keeps, and not rounded for display."""
    if isinstance(value, str):
        return "\n".join(filter(None, (" ".join(line.split()) for line in value.splitlines())))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return f"{value * 100:.15g}%" if "%" in number_format else f"{value:.15g}".zfill(len(number_format))
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return (
        str(value).removesuffix(" 00:00:00").removesuffix(":00") if isinstance(value, datetime | time) else str(value)
    )


def _details(package: Package, most_bytes: int) -> Iterator[tuple[str, _Details]]:
    """By sheet. Refuses, before calamine spends the memory, a small file that stands for a vast one."""
    main = "xl/workbook.xml"
    formats, relations = _formats(package), package.relations(main)
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si>", package.parts.get("xl/sharedStrings.xml", b""))[1:]]
    for entry in package.xml(main).iterfind("{*}sheets/{*}sheet"):
        _, path = relations.get(attribute(entry, "id"), ("", ""))
        source, details = package.parts.get(path, b""), _Details()
        used = (index for found in _SHARED_TEXT.finditer(source) if (index := int(found[1])) < len(lengths))
        if max(lengths, default=0) > 200 and sum(lengths[index] for index in used) > MARKUP_FACTOR * most_bytes:
            raise too_much_text(most_bytes)
        _read_cells(source, formats, details)
        its_relations = package.relations(path)
        for tag in re.findall(
            r"<(?:\w+:)?hyperlink [^<>]*+>", source.decode(errors="replace") if its_relations else ""
        ):
            cell, name = re.search(r'\bref="([A-Z]{1,3})(\d{1,7})', tag), re.search(r':id="([^"]*)"', tag)
            target = its_relations.get(name[1], ("", ""))[1] if name else ""
            if cell and re.fullmatch(r"(?:https?://|mailto:)[^\s<>]+", target):
                details.links[_place(cell[1].encode(), cell[2].encode())] = escape_target(target)
        threads = package.related(path, "threadedComment")
        for part in (*threads, *package.related(path, "comments")):  # Each thread also has a note, for older programs.
            known = set(details.notes) if part not in threads else ()
            for note in package.xml(part).iter("{*}comment", "{*}threadedComment"):
                if (name_of_cell := note.get("ref", "")) not in known and name_of_cell.isalnum():
                    texts = (details.notes.get(name_of_cell, ""), *map(text_of, note.iterfind("{*}text")))
                    details.notes[name_of_cell] = " ".join(texts).strip()
        yield entry.get("name", ""), details


def _read_cells(source: bytes, formats: dict[bytes, str], details: _Details) -> None:
    columns, rows = set(), set()
    for cell in _FILLED_CELL.finditer(source):
        column, row, attributes = cell.groups()
        columns.add(column)
        rows.add(row)
        if formats and (style := _STYLE.search(attributes)) and style[1] in formats:
            details.formats[_place(column, row)] = formats[style[1]]
        if formula := _UNCALCULATED.match(source, cell.end() - 1):  # As libraries write them, with no result.
            details.errors_and_formulas[_place(column, row)] = "=" + html.unescape(formula[1].decode(errors="replace"))
        elif b't="e"' in attributes and (error := re.search(rb"v>(#[^<]+)<", source[cell.end() : cell.end() + 2000])):
            details.errors_and_formulas[_place(column, row)] = error[1].decode(errors="replace")
    across, down = [_place(column, b"1")[1] for column in columns], list(map(int, rows))
    if down and (max(across) - min(across) + 1) * (max(down) - min(down) + 1) > MAX_CELLS:
        raise too_large(f"{MAX_CELLS // 1_000_000} million cells in a sheet, empty ones included", can_be_raised=False)


def _formats(package: Package) -> dict[bytes, str]:
    """By style, the number formats that change what a value says: percentages, and codes with leading zeros."""
    styles = package.xml("xl/styles.xml")
    codes = _PERCENT_FORMATS | {
        entry.get("numFmtId", ""): _LITERALS.sub("", entry.get("formatCode", "")) for entry in styles.iter("{*}numFmt")
    }
    used = (codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: code for index, code in enumerate(used) if re.fullmatch(r".*%.*|0{2,20}", code)}


def _place(column: bytes, row: bytes) -> Place:
    return int(row) - 1, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(column))) - 1
