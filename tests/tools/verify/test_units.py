from hypothesis import given
from hypothesis import strategies as st

from websum.tools.verify.units import Unit, units

WRITTEN = {
    "## Tides": [Unit("heading", ["Tides"], 2)],
    "High water\ncomes at noon.": [Unit("paragraph", ["High water", "comes at noon."])],
    "> 1. Cast\n>    off\n> 2. Row": [Unit("item", ["Cast", "off"]), Unit("item", ["Row"])],
    "ebb\n: Water leaves.": [Unit("paragraph", ["ebb"]), Unit("definition", ["Water leaves."], 7)],
    "| Pier |\n|:--|\n| North |": [Unit("row", ["| Pier |"]), Unit("row", ["| North |"], header="| Pier |")],
    "```py\n# depth\n  | x\n```": [Unit("code", ["# depth"]), Unit("code", ["  | x"])],
}


@given(st.lists(st.sampled_from(list(WRITTEN)), max_size=6), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_each_piece_reads_the_same_wherever_it_stands(pieces, newline, has_bom):
    markdown = "\ufeff" * has_bom + "\n\n".join(pieces).replace("\n", newline)
    assert units(markdown) == [unit for piece in pieces for unit in WRITTEN[piece]]
