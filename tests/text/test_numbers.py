from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.text.numbers import numbers_in


def read(text, language="en"):
    return [f"{number.value} {number.unit}".strip() for number in numbers_in(text, language)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 Mio", ["3000000"]),
        ("3 Mio. € und 1,5 Mrd. Euro", ["3000000 €", "1500000000 €"]),
        ("$5m, 5 million dollars, 5M, 5 m, $5 a month", ["5000000 $", "5000000 $", "5000000", "5 m", "5 $"]),
        ("$1,299.50 or 1.299,50 € or 1\u202f299 kr", ["1299.5 $", "1299.5 €", "1299"]),
        ("₹12,34,567", ["1234567 ₹"]),
        ("3万人 三万五千 १९३२", ["30000", "35000", "1932"]),
        ("at −40 °C or –5", ["-40 °c", "-5"]),
        ("pages 3-5, 1990 –1995", ["3", "5", "1990", "1995"]),
        ("$500–$2,000 and $500 – $2,000", ["500 $", "2000 $"] * 2),
        ("5–7 million, from 900 to 1.2 million", ["5000000", "7000000", "900", "1200000"]),
        ("the 2018–19 season", ["2018", "2019"]),
        ("2.5e-3 and .5 mg", ["0.0025", "0.5 mg"]),
        ("twenty-five, two hundred and six, four thousand", ["25", "206", "4000"]),
        ("3.10, 3.1, 3.11.2, 3.0, $3.10", ["3.10", "3.1", "3.11.2", "3", "3.1 $"]),
        ("10 MB, 10 Mb, 7 percent, 7 percentage points", ["10 mb", "10 mbit", "7 %", "7 pp"]),
        ("the 3rd or third day, for 1 second", ["3 th", "3 th", "1 s"]),
        ("someone often is due to weigh", []),
    ],
)
def test_each_amount_has_one_value(text, expected):
    assert read(text) == expected


def test_the_language_decides_what_is_ambiguous():
    assert read("1.500 und zwei", "de") == ["1500", "2"]
    assert read("1,500 and 1.500 kg") == ["1500", "1.5 kg"]


@pytest.mark.parametrize(
    ("text", "there", "absent"),
    [
        ("1,299", "1.299", "299"),
        ("1.1 million", "1.1", "11"),
        ("12 %", "0.12", "120"),
        ("5m users", "5000000", "5000"),
        ("2.5e-3", "0.0025", "2.5"),
        ("sizes 36 100", "100", "3"),
        ("version 3.11.2 of 9", "9", "3.11"),
    ],
)
def test_other_readings(text, there, absent):
    readings = {reading for number in numbers_in(text) for reading in number.readings}
    assert Decimal(there) in readings and Decimal(absent) not in readings


@given(st.integers(-(10**18), 10**18), st.text())
def test_any_integer_is_read_back(number, noise):
    assert read(f"{noise}; total: {number:,}.")[-1] == read(f"= {number}")[0] == str(number)


@given(st.lists(st.sampled_from([*"0159.,-– $%万一٣٫eM", "one", "ſix", "th", " to ", "9" * 30])).map("".join))
def test_numbers_are_in_order_and_apart(text):
    edges = [edge for number in numbers_in(text, "de") for edge in number[:2]]
    assert edges == sorted(edges)
