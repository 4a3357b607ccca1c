"""The New York Stock Exchange's calendar, by its standing rules. Unscheduled closures are not known."""

from __future__ import annotations

from calendar import MONDAY, SATURDAY, SUNDAY, THURSDAY
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

EASTERN = ZoneInfo("America/New_York")
DAY = timedelta(days=1)


def eastern_date(moment: datetime) -> date:
    return moment.astimezone(EASTERN).date()


def eastern_moment(day: date, hour: int, minute: int = 0) -> datetime:
    return datetime.combine(day, time(hour, minute), EASTERN)


def short_date(day: date) -> str:
    return f"{day:%a %b} {day.day}"


def short_time(moment: datetime, now: datetime | None = None) -> str:
    """With `now`, a time that is long ago gets its year."""
    day = eastern_date(moment)
    return f"{day if now and now - moment > 180 * DAY else short_date(day)} {moment.astimezone(EASTERN):%H:%M}"


def full_time(moment: datetime) -> str:
    return f"{moment.astimezone(EASTERN):%a %Y-%m-%d %H:%M} ET"


def iso_time(moment: datetime) -> str:
    return moment.astimezone(EASTERN).isoformat(timespec="seconds")


def holiday(day: date) -> str | None:
    return _holidays(day.year).get(day)


def is_session(day: date) -> bool:
    return day.weekday() < SATURDAY and not holiday(day)


def session_before(day: date) -> date:
    day -= DAY
    while not is_session(day):
        day -= DAY
    return day


def latest_session(now: datetime, hour: int = 9, minute: int = 30) -> date:
    """Return the latest trading day that has reached this Eastern time, by default the opening bell."""
    today = eastern_date(now)
    return today if is_session(today) and now >= eastern_moment(today, hour, minute) else session_before(today)


def closes_early(day: date) -> bool:
    after_thanksgiving = holiday(day - DAY) == "Thanksgiving"
    return is_session(day) and (after_thanksgiving or (day.month, day.day) in ((7, 3), (12, 24)))


def closing_bell(day: date) -> datetime:
    return eastern_moment(day, 13 if closes_early(day) else 16)


def market_state(now: datetime) -> str:
    today, session = eastern_date(now), latest_session(now)
    if now < closing_bell(session):
        return f"US stock markets are open until {closing_bell(session):%H:%M}."
    reason = holiday(today) or ("weekend" if today.weekday() >= SATURDAY else "outside regular hours")
    return f"US stock markets are closed ({reason}); the last session was {short_date(session)}."


@lru_cache(maxsize=8)
def _holidays(year: int) -> dict[date, str]:
    def on_or_after(month: int, day: int, weekday: int) -> date:
        return date(year, month, day) + (weekday - date(year, month, day).weekday()) % 7 * DAY

    def observed(month: int, day: int) -> date:
        return date(year, month, day) + {SATURDAY: -1, SUNDAY: 1}.get(date(year, month, day).weekday(), 0) * DAY

    # A New Year's Day on a Saturday falls into the year before, where it is never looked up: the exchange stays open.
    return {
        observed(1, 1): "New Year's Day",
        on_or_after(1, 15, MONDAY): "Martin Luther King Jr. Day",
        on_or_after(2, 15, MONDAY): "Washington's Birthday",
        _easter(year) - 2 * DAY: "Good Friday",
        on_or_after(5, 25, MONDAY): "Memorial Day",
        observed(6, 19): "Juneteenth",
        observed(7, 4): "Independence Day",
        on_or_after(9, 1, MONDAY): "Labor Day",
        on_or_after(11, 22, THURSDAY): "Thanksgiving",
        observed(12, 25): "Christmas Day",
    }


def _easter(year: int) -> date:
    """Return the Sunday after the paschal full moon, by Gauss's rule for 1900 to 2199."""
    moon = (19 * (year % 19) + 24) % 30
    if moon == 29 or (moon == 28 and year % 19 > 10):
        moon -= 1
    full_moon = date(year, 3, 21) + moon * DAY
    return full_moon + (7 - full_moon.isoweekday() % 7) * DAY
