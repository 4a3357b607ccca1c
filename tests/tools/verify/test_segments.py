from hypothesis import given
from hypothesis import strategies as st

from websum.tools.verify.segments import Segment, segments

WRITTEN = {
    "## Tides": [Segment("heading", ["Tides"], 2)],
    "High water\ncomes at noon.": [Segment("paragraph", ["High water", "comes at noon."])],
    "> 1. Cast\n>    off\n> 2. Row": [Segment("item", ["Cast", "off"]), Segment("item", ["Row"])],
    "ebb\n: Water leaves.": [Segment("paragraph", ["ebb"]), Segment("definition", ["Water leaves."], 7)],
    "| Pier |\n|:--|\n| North |": [Segment("row", ["| Pier |"]), Segment("row", ["| North |"], header="| Pier |")],
    "```py\n# depth\n  | x\n```": [Segment("code", ["# depth"]), Segment("code", ["  | x"])],
}


@given(st.lists(st.sampled_from(list(WRITTEN)), max_size=6), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_each_piece_reads_the_same_wherever_it_stands(pieces, newline, has_bom):
    markdown = "\ufeff" * has_bom + "\n\n".join(pieces).replace("\n", newline)
    assert segments(markdown) == [segment for piece in pieces for segment in WRITTEN[piece]]
