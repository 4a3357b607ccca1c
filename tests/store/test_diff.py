import re

from hypothesis import given
from hypothesis import strategies as st

from websum.store.upkeep import unified_diff

TEXTS = st.lists(st.sampled_from(["", "a", "b", "-c", "+d", "@@ e", *"fghijklmn"]), max_size=40).map("\n".join)


def patched(text, diff):
    old, new, position = text.split("\n") if text else [], [], 0
    for line in diff[2:]:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            new += old[position:start]
            position = start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            new.append(line[1:])
    return "\n".join(new + old[position:])


@given(TEXTS, TEXTS)
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    diff = unified_diff(old, new, "old", "new")
    assert patched(old, diff) == new and bool(diff) == (old != new)


def test_scattered_changes_in_a_long_page_are_shown_alone():
    old = [f"Paragraph {number}." for number in range(10_000)]
    new = [line if number % 20 else f"Changed {number}." for number, line in enumerate(old)]
    diff = unified_diff("\n\n".join(old), "\n\n".join(new), "old", "new")
    assert [line[1:] for line in diff[2:] if line[0] == "+"] == new[::20]
