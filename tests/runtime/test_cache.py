from hypothesis import given
from hypothesis import strategies as st

from websum.runtime.cache import BoundedCache


def test_what_was_used_longest_ago_goes_first():
    cache = BoundedCache(2)
    cache.put("a", 1)
    cache.put("b", 2)
    assert cache.setdefault("a", 9) == 1
    cache.put("c", 3)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


@given(st.lists(st.tuples(st.integers(0, 5), st.text(max_size=15)), min_size=1))
def test_the_newest_stays_and_the_rest_fit(entries):
    cache = BoundedCache(10, len)
    for key, value in entries:
        cache.put(key, value)
    kept = [value for key in range(6) if (value := cache.get(key)) is not None]
    assert cache.get(entries[-1][0]) == entries[-1][1]
    assert len(kept) == 1 or sum(map(len, kept)) <= 10
