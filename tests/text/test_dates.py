from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.text.dates import dates_in, first_day, iso_date


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-05", "2024/3/5", "20240305", "20240305120000", "2024-03-05T08:00:00Z", "05.03.2024", "5. 3. 2024"),
        *("5-Mar-2024", "05MAR2024", "March 5th, 2024", "mar. 5 2024", "Tue, 05 Mar 2024 08:30:00 GMT", "2024-Mar-05"),
        *("5. März 2024", "5 de marzo de 2024", "the 5th of March,\xa02024", "2024年3月5日", "2024년 3월 5일"),
        "Issue 12 of 2023, posted 5 March 2024",
    ],
)
def test_one_day_in_any_spelling(written):
    assert iso_date(written) == "2024-03-05"
    assert first_day(written) == date(2024, 3, 5)


@pytest.mark.parametrize("written", ["03/04/2024", "2024-12", "2024-13-45", "30 Feb 2024", "5 markets 2024", ""])
def test_what_names_no_single_day(written):
    assert iso_date(written) == ""


@pytest.mark.parametrize(("written", "month"), [("2024", 1), ("2024-12", 12), (" march 2024", 3), ("SEPT 2024", 9)])
def test_a_month_or_year_starts_on_its_first_day(written, month):
    assert first_day(written) == date(2024, month, 1)


@pytest.mark.parametrize(("written", "cause"), [("3/4/2024", "day or the month"), ("30 Feb 2024", "expected a date")])
def test_a_refusal_names_its_cause(written, cause):
    with pytest.raises(ValueError, match=cause):
        first_day(written)


def test_dates_in_prose():
    text = "On 3 May, 2 out of 5 may fail; by June 2021 or 03/04/2022, version 1.2.3 is out."
    found = dates_in(text)
    assert [text[written.start : written.end] for written in found] == ["3 May", "June 2021", "03/04/2022"]
    assert found[2].includes(2022, 3, 4) and found[2].includes(2022, 4, 0) and not found[1].includes(2021, 6, 1)


@given(st.dates(date(1000, 1, 1), date(2999, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y"]))
def test_any_day_is_read_back(day, layout):
    assert iso_date(day.strftime(layout)) == day.isoformat()


@given(st.lists(st.sampled_from(["2024", "3", "31", "0", "May", "-", ".", " ", "/", "年", "٣"])).map("".join))
def test_dates_never_overlap(text):
    edges = [edge for written in dates_in(text) for edge in (written.start, written.end)]
    assert edges == sorted(edges)
