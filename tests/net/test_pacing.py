import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.net.pacing import Retries, Throttle, retry_after


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": " 120 "}, 120),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "-1"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    assert 500 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600


@given(st.text() | st.from_regex(r"Mon, \d{1,3} Jan \d{1,12} \d\d:\d\d:\d\d [-+]\d{1,9}", fullmatch=True))
def test_any_header_gives_a_wait_or_none(value):
    assert (retry_after({"retry-after": value}) or 0) >= 0


async def test_a_wait_that_is_too_long_costs_no_retry():
    retries = Retries()
    assert not await retries.pause(60, within=59)
    assert [await retries.pause() for _ in range(3)] == [True, True, False]


@given(st.integers(1, 10), st.floats(0, 60), st.lists(st.floats(0, 3), min_size=1, max_size=120))
def test_no_window_holds_more_than_the_limit(requests, per_seconds, pauses):
    now, starts = 0.0, []
    throttle = Throttle(requests, per_seconds, lambda: now)
    for pause in pauses:
        now += pause
        if (wait := throttle.reserve(12)) is None:
            assert starts[-requests] + per_seconds > now + 12 - 1e-6
        else:
            starts.append(now + wait)
    assert all(later - first >= per_seconds - 1e-6 for first, later in zip(starts, starts[requests:], strict=False))


async def test_a_pause_holds_every_turn_and_is_never_shortened():
    throttle = Throttle(5, 1, lambda: 0.0)
    throttle.pause(30)
    throttle.pause(2)
    assert (throttle.wait(), await throttle.take_turn(29)) == (30, False)
