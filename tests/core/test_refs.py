import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.core.errors import UsageError
from websum.core.refs import Ref, is_ref, parse_ref

numbers = st.integers(1, 10**6)


@given(st.text("0123456789abcdef", min_size=10, max_size=10), numbers, numbers, numbers)
def test_round_trip(document, version, first, more):
    for ref in (
        Ref(document),
        Ref(document, version),
        Ref(document, version, first, first),
        Ref(document, version, first, first + more),
        Ref(document, version, first, offset=more),
    ):
        assert parse_ref(str(ref)) == ref


@pytest.mark.parametrize("typed", [" WS:3F9A1C2B7D@2#B7-9\r\n", "[ws:3f9a1c2b7d@2#b7-b9].", "`ws:3f9a1c2b7d@2#b7–9`"])
def test_as_people_paste_it(typed):
    assert is_ref(typed)
    assert parse_ref(typed) == Ref("3f9a1c2b7d", 2, 7, 9)


@pytest.mark.parametrize("typed", ["ws:3f9a", "ws:3f9a1c2b7d@2#b0", "ws:3f9a1c2b7d@2#b9-7", "ws:3f9a1c2b7d@"])
def test_a_broken_ref_says_what_one_looks_like(typed):
    with pytest.raises(UsageError, match="such as ws:"):
        parse_ref(typed)


def test_a_websocket_address_is_no_ref():
    assert not is_ref("ws://example.org/")
