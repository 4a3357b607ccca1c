import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.tools.verify.claims import Stretch, claims_in, stretches_in

REF = "ws:3f9a1c2b7d@2#b7-9"


def read(answer):
    return [(claim.text, *claim.citations) for claim in claims_in(answer)]


@pytest.mark.parametrize(
    "answer",
    [
        "Tea is hot [1]. Ice is cold [2][3].",
        "Tea is hot. [1] Ice is cold. [2, 3]",
        "Tea is hot.[^1] Ice is cold.[2-3]",
        "\ufeff# Title\r\n\r\n- Tea is hot 【1】.\r\n- Ice is cold [2](https://example.com) [3].\r\n",
        "1. Tea is\nhot [1].\n2. Ice is cold.\n[2; 3]\n\n**Sources:**\n[1] Tea https://example.com",
    ],
)
def test_each_way_of_citing_reads_the_same(answer):
    assert read(answer) == [("Tea is hot.", "1"), ("Ice is cold.", "2", "3")]


@pytest.mark.parametrize("cited", [REF, f"[{REF}]", f"({REF})", f"`{REF}`", REF.upper()])
def test_refs(cited):
    assert read(f"Tea is hot {cited}. Ice is cold.") == [("Tea is hot.", REF), ("Ice is cold.",)]


def test_an_index_in_code_is_no_citation():
    assert read("Use `argv[2]` or row[0] [1].") == [("Use `argv[2]` or row[0].", "1")]


def test_code_takes_the_citation_of_the_sentence_before_it():
    assert read("Like this [4]:\n```python\nx = rows[1]\n```") == [("Like this:", "4"), ("x = rows[1]", "4")]


def test_a_citation_below_code_belongs_to_all_its_lines():
    answer = "Like this:\n```js\nif (low) {\n  pump()\n}\n```\n[2]"
    assert read(answer) == [("Like this:",), ("if (low) {", "2"), ("  pump()", "2"), ("}", "2")]


def test_a_citation_beside_a_full_stop_ends_the_sentence():
    assert read("It is 4 m [1]. Tea is hot. [2] json is fast [3].") == [
        ("It is 4 m.", "1"),
        ("Tea is hot.", "2"),
        ("json is fast.", "3"),
    ]


def test_sentences_without_spaces():
    assert read("茶是热的[1]。冰是冷的。[2]") == [("茶是热的。", "1"), ("冰是冷的。", "2")]


@given(
    st.lists(st.tuples(st.lists(st.integers(1, 999), max_size=3, unique=True), st.booleans()), min_size=1, max_size=8)
)
def test_citations_stay_with_their_sentence(sentences):
    marks = [("".join(f"[{n}]" for n in numbers), is_inside) for numbers, is_inside in sentences]
    answer = " ".join(f"Tea is hot {mark}." if is_inside else f"Tea is hot. {mark}" for mark, is_inside in marks)
    assert [claim.citations for claim in claims_in(answer)] == [tuple(map(str, numbers)) for numbers, _ in sentences]


def test_a_draft_that_is_indented_as_a_whole_is_not_code():
    assert read("    Tea is hot [1].\n    Ice is cold [2].") == [("Tea is hot.", "1"), ("Ice is cold.", "2")]


WRITTEN = {
    "High water\ncomes at noon.": [Stretch("prose", "High water\ncomes at noon.")],
    "> 1. Cast\n>    off\n> 2. Row": [Stretch("item", "Cast\noff"), Stretch("item", "Row")],
    "ebb\n: Water leaves.": [Stretch("prose", "ebb"), Stretch("prose", "Water leaves.", ("ebb",))],
    "| Pier |\n|:--|\n| North |": [Stretch("row", "| Pier |"), Stretch("row", "| North |", header="| Pier |")],
    "```py\n# depth\n  | x\n```": [Stretch("code", "# depth"), Stretch("code", "  | x")],
}


@given(st.lists(st.sampled_from(list(WRITTEN)), max_size=5, unique=True), st.sampled_from(["\n", "\r\n"]))
def test_each_piece_of_markdown_reads_the_same_wherever_it_stands(pieces, newline):
    markdown = "\ufeff" + "\n\n".join(pieces).replace("\n", newline)
    assert [one for one in stretches_in(markdown) if one.text] == [one for piece in pieces for one in WRITTEN[piece]]
