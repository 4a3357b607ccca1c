"""Ticks and crosses are told by their shape, however their path is written."""

import pytest

from tests.convert.seeded import seeded
from websum.convert.html import fragment_to_markdown

RING = "M12 1a11 11 0 1 0 0 22 11 11 0 000-22z"


def cell(path):
    table = f'<table><tr><th>A<th>B<tr><td>x<td><svg><path d="{path}"/></svg></table>'
    return fragment_to_markdown(table, "").removesuffix(" |").rpartition("| ")[2]


@pytest.mark.parametrize(
    ("path", "mark"),
    [
        ("m3 13 5 5L21 5", "✓"),
        ("M21,5L8,18l-5-5", "✓"),
        (f"{RING}M7 12.5l3.5 3.5L17 8", "✓"),
        ("M0 0h24v24H0zM5 5l14 14m0-14L5 19", "✗"),
        (f"{RING}M8 8l8 8M16 8l-8 8", "✗"),
        ("M12 12L4 4M12 12l8-8M12 12l8 8M12 12l-8 8", "✗"),
        ("M4 20L20 4M4 6a2 2 0 104 0 2 2 0 10-4 0M16 18a2 2 0 104 0 2 2 0 10-4 0", "[icon 1]"),  # A percent sign.
        (f"{RING}M8 16l8-8M9 9h.01M15 15h.01", "[icon 1]"),  # The same with dots, in a ring.
        ("M12 4v16M4 12h16", "[icon 1]"),
        ("M4 8l8 8 8-8", "[icon 1]"),
        ("M4 20L20 4", "[icon 1]"),
        (RING, "[icon 1]"),
    ],
)
def test_shapes(path, mark):
    assert cell(path) == mark


@seeded(100)
def test_any_path_leaves_a_mark_in_its_cell(chance):
    assert cell(chance.text([*"MmLlHvCaAzZ ,-.e", "0", "1", "12", "9" * 12], 30)) in ("✓", "✗", "[icon 1]")
