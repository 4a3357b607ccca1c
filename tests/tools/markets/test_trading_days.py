from datetime import UTC, date, datetime

import pytest

from tests.tools.markets.world import eastern
from websum.tools.markets.trading_days import DAY, closes_early, holiday, market_state


@pytest.mark.parametrize(
    ("year", "closed", "early"),
    [
        (2022, "01-17 02-21 04-15 05-30 06-20 07-04 09-05 11-24 12-26", "11-25"),
        (2025, "01-01 01-20 02-17 04-18 05-26 06-19 07-04 09-01 11-27 12-25", "07-03 11-28 12-24"),
        (2026, "01-01 01-19 02-16 04-03 05-25 06-19 07-03 09-07 11-26 12-25", "11-27 12-24"),
        (2027, "01-01 01-18 02-15 03-26 05-31 06-18 07-05 09-06 11-25 12-24", "11-26"),
    ],
)
def test_the_exchanges_year(year, closed, early):
    days = [date(year, 1, 1) + n * DAY for n in range(365)]
    assert " ".join(f"{day:%m-%d}" for day in days if holiday(day)) == closed
    assert " ".join(f"{day:%m-%d}" for day in days if closes_early(day)) == early


@pytest.mark.parametrize(
    ("now", "said"),
    [
        (eastern("2026-10-14 09:29"), "closed (outside regular hours); the last session was Tue Oct 13."),
        (eastern("2026-10-14 09:30"), "open until 16:00."),
        (eastern("2026-10-14 16:00"), "closed (outside regular hours); the last session was Wed Oct 14."),
        (eastern("2026-10-17 12:00"), "closed (weekend); the last session was Fri Oct 16."),
        (eastern("2026-11-27 12:00"), "open until 13:00."),
        (datetime(2026, 10, 30, 14, tzinfo=UTC), "open until 16:00."),
        (datetime(2026, 11, 2, 14, tzinfo=UTC), "the last session was Fri Oct 30."),  # The clocks have gone back.
        (datetime(2026, 10, 17, 1, tzinfo=UTC), "(outside regular hours); the last session was Fri Oct 16."),
    ],
)
def test_market_state(now, said):
    assert market_state(now).endswith(said)
