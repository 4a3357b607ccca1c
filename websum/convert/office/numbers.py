"""This module writes a spreadsheet's value as its number format shows it, but without rounding.

A format can say what a value is: a price in euros, a weight, a percentage or a postcode. That is kept. What only makes
it easier on the eye is not: digits are never rounded or grouped, and every date is written the ISO way.
"""

from __future__ import annotations

import operator
import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# Files refer to these formats by number, and need not spell them out (ECMA-376, part 1, 18.8.30).
BUILT_IN_FORMATS = {
    **dict.fromkeys((2, 4), "0.00"),
    **dict.fromkeys((5, 6), "$0;($0)"),
    **dict.fromkeys((7, 8), "$0.00;($0.00)"),
    **{9: "0%", 10: "0.00%", 37: "0;(0)", 38: "0;(0)", 39: "0.00;(0.00)", 40: "0.00;(0.00)"},
}
NUMBER = re.compile(r"[-+]?\d{1,40}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?")  # This is how XML stores one.

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<comparison><=|>=|<>|[<>=])\s*(?P<bound>-?\d+(?:\.\d+)?)\]|\[[^\]]*\]|[_*]."
    r"|(?P<digits>(?i:general)|@|\.?[0#?][0#?,.]*(?:[eE][-+][0#]+|(?: [0#?]+)?/[\d#?]+)?)|(?P<plain>.)",
    re.DOTALL,
)
_SHOWN_FIGURE = re.compile(r"[.,]?\d(?:[\d\W]{0,40}\d)?(?P<exponent>[eE][-+]\d+)?")
_MINUS = re.compile(r"[-−(△▲]")  # Accounts mark a negative amount with any of these.
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, "=": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "<>": operator.ne},
}
_MAX_FORMAT_LENGTH = 255  # This is Excel's own limit.
_MAX_EXPONENT = 20  # A number with more zeros than this keeps its exponent.
_MAX_EXACT_INTEGER = 2**53


class _FormatSection(NamedTuple):
    """A _FormatSection is the part of a format for positive numbers, negative ones, zero, or a condition of its own."""

    literals: list[str]  # These are the texts before, between and after the groups of digits.
    groups: list[str]  # Each is a run of placeholders, such as "#,##0.00".
    condition: tuple[str, float] | None
    percent_signs: int
    is_date: bool


def shown(value: object, number_format: str = "") -> str:
    """Write any value that a cell can hold."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _formatted(value, number_format) if number_format else exact(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".rstrip("0").rstrip(".")
        return f"-{clock}" if value.days < 0 else clock
    if isinstance(value, datetime | time):
        return str(value).rstrip("0") if value.microsecond else str(value).removesuffix(" 00:00:00").removesuffix(":00")
    return str(value)


def exact(value: float, power: int = 0) -> str:
    """Write a number times ten to `power`. A fraction has the 15 digits that a spreadsheet keeps."""
    is_whole = abs(value) <= _MAX_EXACT_INTEGER and value == int(value)
    text = str(int(value)) if is_whole else f"{value:.15g}"
    if not power and "e" not in text:
        return text
    number = Decimal(text).scaleb(power).normalize()
    return f"{number:f}" if abs(number.adjusted()) <= _MAX_EXPONENT else str(number)


def unrounded(text: str, value: float, is_percentage: bool) -> str:
    """Put the whole of a number in place of the rounded figure in `text`, which is how a program showed it."""
    power = 2 * is_percentage
    figure = _SHOWN_FIGURE.search(text)
    if not figure:  # The format shows a word or a dash for it, or the file has no shown text.
        return text if any(map(str.isalpha, text)) else exact(value, power) + "%" * is_percentage
    before, after = text[: figure.start()], text[figure.end() :]
    digits = re.sub(r"\D", "", figure[0]).lstrip("0")
    decimals = last[1] if (last := re.search(r"[.,](\d+)$", figure[0])) else ""
    number = exact(abs(value), power)
    whole, _, fraction = number.partition(".")
    if digits == whole and not fraction:  # A code such as 02134 or 555-0100 stays, and grouped thousands do not.
        number = whole if re.fullmatch(r"[1-9]\d{0,2}(?:[.,'’\s]\d{3})+|\d*[.,]\d+", figure[0]) else figure[0]
    elif decimals and digits == (whole + fraction.ljust(len(decimals), "0")).lstrip("0"):
        number = f"{whole}.{decimals}"  # Nothing was rounded, and the zeros at its end stay.
    elif digits and any(map(str.isalpha, after)) and not figure["exponent"]:
        # It may be shown in thousands or millions, with a unit that says so. Its last mark may be a decimal point.
        readings = [float(digits)] * (len(decimals) in (0, 3)) + [float(digits) / 10 ** len(decimals)]
        scales = (3 * times for times in range(4) if any(abs(abs(value) / 1000**times - r) <= 0.5 for r in readings))
        number = exact(abs(value), power - next(scales, 0))
    sign = "-" if value < 0 and not _MINUS.search(before + after) else ""
    return f"{sign}{before}{number}{after}"


def is_date_format(number_format: str) -> bool:
    return _sections(number_format)[0].is_date


def _formatted(value: float, number_format: str) -> str:
    """Write a number with the sign, padding, scale and surrounding text of its format."""
    section = _section_for(value, _sections(number_format))
    literals, groups = section.literals, section.groups
    if section.is_date:
        return exact(value)
    if not groups:  # The format shows a word such as "Yes" for the number, or hides it.
        return literals[0].strip() if any(map(str.isalpha, literals[0])) else exact(value)
    if not value and "0" not in "".join(groups):  # Accounts show a dash for zero.
        literals = [literal.replace("-", "") for literal in literals]
    thousands = len(groups[-1]) - len(groups[-1].rstrip(","))  # Each comma at the end divides by a thousand.
    has_unit = any(map(str.isalpha, literals[-1]))  # Without one, nothing would say that the figure is scaled.
    digits = exact(abs(value), 2 * section.percent_signs - 3 * thousands * has_unit)
    if len(groups) > 1 and digits.isdecimal() and not re.search(r"[./]", "".join(groups)):
        digits = _in_groups(digits, groups, literals[1:-1])
    elif re.fullmatch(r"[0#?,.]+", groups[0]) and re.fullmatch(r"[\d.]+", digits):
        (whole, _, fraction), (before, _, after) = digits.partition("."), groups[0].partition(".")
        digits = f"{whole.zfill(before.count('0'))}.{fraction.ljust(after.count('0'), '0')}".removesuffix(".")
    is_for_any_sign = section is _sections(number_format)[0] and not section.condition
    has_own_sign = not is_for_any_sign and _MINUS.search(literals[0] + literals[-1])
    sign = "-" if value < 0 and not has_own_sign else ""
    return " ".join(f"{sign}{literals[0].lstrip()}{digits}{literals[-1]}".split())


def _in_groups(digits: str, groups: list[str], between: list[str]) -> str:
    """Fill the groups of a code such as 000-00-0000 from the right."""
    pieces = []
    for group, literal in zip(groups[:0:-1], reversed(between), strict=True):
        digits, own = digits[: -len(group)], digits[-len(group) :]
        pieces += [own.zfill(group.count("0")), literal]
    return digits.zfill(groups[0].count("0")) + "".join(reversed(pieces))


def _section_for(value: float, sections: list[_FormatSection]) -> _FormatSection:
    if any(section.condition for section in sections):
        fitting = (s for s in sections if not s.condition or _COMPARISONS[s.condition[0]](value, s.condition[1]))
        return next(fitting, sections[0])
    index = 1 if value < 0 else 2 if value == 0 else 0
    return sections[index if index < len(sections) else 0]


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[_FormatSection]:
    """Parse a number format, whose sections stand between semicolons."""
    sections = [_FormatSection([""], [], None, 0, False)]
    for token in _TOKEN.finditer(number_format[:_MAX_FORMAT_LENGTH]):
        section, plain = sections[-1], token["plain"]
        if plain == ";":
            sections.append(_FormatSection([""], [], None, 0, False))
        elif token["digits"]:
            section.groups.append(token["digits"])
            section.literals.append("")
        elif token["comparison"]:
            sections[-1] = section._replace(condition=(token["comparison"], float(token["bound"])))
        elif plain and plain in "ymdhsYMDHS":
            sections[-1] = section._replace(is_date=True)
        else:
            section.literals[-1] += token["quoted"] or token["escaped"] or token["currency"] or plain or ""
            sections[-1] = section._replace(percent_signs=section.percent_signs + (plain == "%"))
    return sections
