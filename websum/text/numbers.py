"""The numbers in a text, with their scale and unit, however they are spelled."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple


def _table(text: str) -> dict[str, str]:
    """Groups of spellings between semicolons, each mapped to its first."""
    groups = [group.split() for group in text.split(";")]
    return {spelling.replace("_", " "): group[0] for group in groups for spelling in group[group[0].isdigit() :]}


_UNITS = _table(
    "% percent pct prozent por_ciento pour_cent per_cent; pp percentage_points percentage_point; bp bps basis_points;"
    "$ usd dollar dollars 美元; € eur euro euros; £ gbp; ¥ jpy yen; ₹ inr rupees; cent cents;"
    "ns nanosecond nanoseconds; μs microsecond microseconds; ms millisecond milliseconds; s sec secs second seconds;"
    "min mins minute minutes; h hr hrs hour hours; day days; week weeks; month months; year years; decade decades;"
    "bit bits; byte bytes; kb kilobyte kilobytes; mb megabyte megabytes; gb gigabyte gigabytes; tb terabyte terabytes;"
    "kib; mib; gib; tib; kbit kilobits; mbit megabits; gbit gigabits; kbps; mbps; gbps; hz; khz; mhz; ghz;"
    "nm; mm millimeters millimetres; cm centimeters centimetres; m meter meters metre metres; mph; km/h kph;"
    "km kilometer kilometers kilometre kilometres; mi mile miles; ft foot feet; inch inches; yd yard yards;"
    "μg mcg micrograms; mg milligram milligrams; g gram grams; kg kilogram kilograms; lb lbs pound pounds;"
    "oz ounce ounces; ton tons; tonne tonnes; ml milliliters millilitres; l liter liters litre litres; gallon gallons;"
    "acre acres; hectare hectares; °c celsius degrees_celsius; °f fahrenheit degrees_fahrenheit; kelvin; px pixels;"
    "w watt watts; kw kilowatts; mw megawatts; gw gigawatts; kwh; mwh; v volt volts; am a.m.; pm p.m.; bc bce"
)
_CASED_UNITS = {"Kb": "kbit", "Mb": "mbit", "Gb": "gbit", "B": "byte"}
_POWERS = _table(
    "2 hundred; 3 k thousand tsd tausend mille тыс тысяч हज़ार हजार 千; 4 万 萬 만; 5 lakh लाख; 7 crore करोड़;"
    "6 million millions mn mio millionen millones millón milioni milhões miljoen milyon млн миллионов миллиона 百万;"
    "9 billion billions bn mrd milliarde milliarden milliard milliards miliardi miljard milyar млрд миллиардов;"
    "8 亿 億 억; 12 trillion tn 万亿 兆"
)
_LETTER_POWERS = {"m": 6, "b": 9, "t": 12}  # These are units too, so only money makes them certain.
_CARDINALS = _table(
    "0 zero; 1 one; 2 two; 3 three; 4 four; 5 five; 6 six; 7 seven; 8 eight; 9 nine; 10 ten; 11 eleven; 12 twelve;"
    "13 thirteen; 14 fourteen; 15 fifteen; 16 sixteen; 17 seventeen; 18 eighteen; 19 nineteen; 20 twenty; 30 thirty;"
    "40 forty; 50 fifty; 60 sixty; 70 seventy; 80 eighty; 90 ninety"
)
_ORDINALS = _table(
    "1 first; 2 second; 3 third; 4 fourth; 5 fifth; 6 sixth; 7 seventh; 8 eighth; 9 ninth; 10 tenth; 11 eleventh;"
    "12 twelfth; 13 thirteenth; 14 fourteenth; 15 fifteenth; 16 sixteenth; 17 seventeenth; 18 eighteenth;"
    "19 nineteenth; 20 twentieth"
)
_NOT_ENGLISH = _table(
    "2 zwei deux dos due dois duas twee два две दो iki; 3 drei trois tres tre três drie три तीन üç;"
    "4 vier quatre cuatro quattro четыре चार dört; 5 fünf cinq cinco cinque vijf пять पांच पाँच beş;"
    "6 sechs seis sei zes шесть छह altı; 7 sieben sept siete sette sete zeven семь सात yedi;"
    "8 acht huit ocho otto oito восемь आठ sekiz; 9 neun neuf nueve nove negen девять नौ dokuz;"
    "10 zehn dix diez dieci dez tien десять दस; 12 zwölf douze doce"
)
_HAN_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "〇": 0, "两": 2, "兩": 2}
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_DECIMAL_COMMA = frozenset(("de", "fr", "es", "it", "pt", "nl", "ru", "tr", "pl", "sv", "id", "vi", "el"))
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ",."}
_RANGE = re.compile(r" ?[-–] ?| to ")
_SHORT_YEARS = re.compile(r"[12][0-9]{3}[-–/][0-9]{2}")
_LONGEST = 40
ORDINAL = "th"  # The unit of "3rd" and "third".


class WrittenNumber(NamedTuple):
    """`text[start:end]`, with its sign, scale and unit."""

    start: int
    end: int
    value: str  # Each amount has one spelling. A version, such as 3.10 or 3.11.2, keeps its digits.
    unit: str = ""
    readings: tuple[Decimal, ...] = ()  # All it may mean, likeliest first: 1,299 is 1.299 in German, and 5% is 0.05.
    is_vague: bool = False  # Perhaps no number at all, as in "one of them" and "at first".


def numbers_in(text: str, language: str = "en") -> list[WrittenNumber]:
    """Return the numbers in a text, in order. `language` decides what 1.500 means, and whether "due" is a number."""
    matches = [found for found in _pattern().finditer(text) if language != "en" or not found["foreign"]]
    numbers = [_read(found, found, language) for found in matches]
    for at, (low, high) in enumerate(pairwise(matches)):
        if _SHORT_YEARS.fullmatch(text, low.start(), high.end()) and high[0] > low[0][2:]:  # "2018–19"
            year = low[0][:2] + high[0]
            numbers[at + 1] = numbers[at + 1]._replace(value=year, readings=(Decimal(year), Decimal(high[0])))
        elif low["digits"] and low.end("digits") == low.end() and _RANGE.fullmatch(text, low.end(), high.start()):
            shared = _read(low, high, language)  # In "5–7 million" the scale and unit are those of both.
            if shared.readings and shared.readings[:1] < numbers[at + 1].readings[:1]:
                numbers[at] = shared
    return numbers


@functools.cache
def _pattern() -> re.Pattern[str]:
    """Build the pattern for a number in digits or in words, with its sign and its currency."""

    def any_of(*tables: dict[str, str]) -> str:
        return "|".join(map(re.escape, sorted((word for table in tables for word in table), key=len, reverse=True)))

    letter = r"[a-zà-öø-ɏа-яё\u0900-\u0963]"
    cardinal = rf"(?:{any_of(_CARDINALS)})(?!{letter})"
    return re.compile(
        rf"""(?:(?<!{letter})|(?!{letter}))  # Leaves the inside of a word at once.
        (?P<sign>(?<![\w)\]%\-–])(?:[-−]|(?<!\d[ ])–)(?=[$€£¥₹]?\.?\d))? (?:(?P<currency>[$€£¥₹])[ ]?)?
        (?: (?P<digits> (?<![\d.,])\d{{1,3}}(?:[ '’_\xa0\u202f٬]\d{{3}}(?!\d)){{1,6}}(?:[.,٫]\d+)?
                      | \d++(?:[.,٫]\d++)*+ | (?<![\w.])\.\d+ )
            (?: e(?P<exponent>[-+]?\d\d?)\b | (?P<suffix>st|nd|rd|th)\b )?
          | (?<!{letter}) (?: (?P<spelled>{cardinal}(?:(?:(?<=ty)[ -]|[ ]hundred[ ](?:and[ ])?){cardinal}){{0,3}})
                            | (?P<ordinal>{any_of(_ORDINALS)}) | (?P<foreign>{any_of(_NOT_ENGLISH)}) ) (?!{letter})
          | (?P<han>[{"".join(_HAN_DIGITS)}{"".join(_HAN_POWERS)}]{{1,30}}) )
        (?(ordinal)|(?(suffix)|
          (?: [\s-]?(?P<scale>{any_of(_POWERS)})(?!{letter})(?:(?<=mio|mrd|tsd|млн|тыс)\.(?=[ ][$€£]|[ ]eur))?
            | (?P<letter>(?(currency)[ ]?[mbt]|(?-i:M)))(?!{letter}) )?
          (?: [\s-]?(?P<unit>(?-i:B)|{any_of(_UNITS)})(?!{letter}|['’]\w) )? ))""",
        re.VERBOSE | re.IGNORECASE,
    )


def _read(found: re.Match[str], ending: re.Match[str], language: str) -> WrittenNumber:
    """The number of `found`, with the scale and unit of `ending`."""
    written_unit, digits = ending["unit"] or "", found["digits"] or ""
    unit = found["currency"] or _CASED_UNITS.get(written_unit) or _UNITS.get(written_unit.casefold(), "")
    unit = ORDINAL if found["ordinal"] or found["suffix"] else unit
    power = int(_POWERS.get((ending["scale"] or "").casefold(), 0)) + int(found["exponent"] or 0)
    power += _LETTER_POWERS.get((ending["letter"] or "").strip().lower(), 0)
    sign = -1 if found["sign"] else 1
    bare = [sign * Decimal(amount) for amount in (_amounts(digits, language) if digits else [_spelled(found)])]
    if not bare:
        return WrittenNumber(*found.span(), digits, unit)
    powers = [power, *[0] * (not found["exponent"]), -2 if unit == "%" else _LETTER_POWERS.get(written_unit.lower())]
    readings = tuple(dict.fromkeys(amount.scaleb(p) for p in powers if p is not None for amount in bare))
    # 3.10 and 3.1 are different versions, while $3.10 and $3.1 are the same price.
    is_amount = power or unit or bare[0] == bare[0].to_integral_value()
    value = f"{readings[0].normalize() if is_amount else readings[0]:f}"
    is_vague = bool(found["ordinal"] or found["foreign"]) or found[0].lower() == "one" or len(found["han"] or "") == 1
    return WrittenNumber(*found.span(), value, unit, readings, is_vague)


def _amounts(digits: str, language: str) -> Iterator[str]:
    """The language decides only where the digits do not: 1.500 is ambiguous, but 1,5 and 1.500,25 are not."""
    if len(digits) > _LONGEST:
        return
    marks = {".": ".", ",": ",", "٫": "."}
    joined = "".join(marks.get(sign) or str(unicodedata.digit(sign, "")) for sign in digits)
    for group, point in (".,", ",.") if language in _DECIMAL_COMMA else (",.", ".,"):
        whole, _, fraction = joined.partition(point)
        if (whole.isdigit() or not whole or _GROUPED[group].fullmatch(whole)) and (fraction or "0").isdigit():
            yield f"0{whole.replace(group, '')}.{fraction}"
    if " " in digits:  # Perhaps two figures side by side.
        yield from (amount for part in digits.split(" ") for amount in _amounts(part, language))


def _spelled(found: re.Match[str]) -> int:
    """Return the value of a number that is written in words or in Han characters."""
    if word := found["ordinal"] or found["foreign"]:
        return int(_ORDINALS.get(word.casefold()) or _NOT_ENGLISH.get(word.casefold(), "0"))
    total = section = digits = 0
    for word in re.findall(r"\w+", (found["spelled"] or "").casefold()):
        total = total * 100 if word == "hundred" else total + int(_CARDINALS.get(word, 0))
    for character in found["han"] or "":
        power = _HAN_POWERS.get(character)
        if power is None:
            digits = digits * 10 + _HAN_DIGITS[character]
        elif power < 10**4:
            section, digits = section + (digits or 1) * power, 0
        else:
            total, section, digits = total + (section + digits or 1) * power, 0, 0
    return total + section + digits
