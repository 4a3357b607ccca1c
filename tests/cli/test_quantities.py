import contextlib
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.cli.upkeep import parse_age, parse_size
from websum.core.errors import UsageError


def test_spellings():
    assert {parse_age(text) for text in ("14d", " 2 Weeks ", "336H", "336 hrs", "1209600s", "20160 min")} == {
        14 * 86400
    }
    assert {parse_size(text) for text in ("1.5GB", "1500 mb", " 1.5g", "1500000000 bytes")} == {1_500_000_000}
    assert parse_size("2MiB") == 2 << 20
    for date in ("2020-01-31", "2020/1/31", "2020-01-31t00:00", "31 Jan 2020", "31.01.2020 00:00"):
        assert time.time() - parse_age(date) == pytest.approx(datetime(2020, 1, 31).timestamp(), abs=60)


@pytest.mark.parametrize(
    "text", ["30", "5ms", "-1d", "1,5d", "01/02/2026", "2026-13-01", "2962-01-31", "Jan 2020", "2020-01-31x", ""]
)
def test_what_is_unclear_is_refused(text):
    for parse in (parse_age, parse_size):
        with pytest.raises(UsageError):
            parse(text)


def test_m_could_be_minutes_or_months():
    with pytest.raises(UsageError, match="min.*mo"):  # noqa: RUF043
        parse_age("6m")


@given(st.text() | st.text("0123456789.-/ dgbTZ:+"))
def test_anything_is_a_quantity_or_a_usage_error(text):
    with contextlib.suppress(UsageError):
        assert parse_size(text) >= 0
    with contextlib.suppress(UsageError):
        assert 0 <= parse_age(text) < float("inf")
