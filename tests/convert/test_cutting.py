import re

import pytest

from tests.convert.invariants import check_blocks, pieces
from websum.convert import markdown_document


def cut(markdown):
    document = check_blocks(markdown_document("https://example.com/", markdown))
    assert len(document.blocks) > 1
    return document


def alone(document):
    return [document.span(number, number).text for number in range(1, len(document.blocks) + 1)]


def test_every_piece_of_a_table_has_its_header_and_whole_rows():
    header, rows = ["| n | note |", "|---|---|"], [f"| {n} | Deep. Cold. |" for n in range(500)]
    shown = [text.split("\n") for text in alone(cut("\n".join(header + rows)))]
    assert all(lines[:2] == header for lines in shown)
    assert [row for lines in shown for row in lines[2:]] == rows


@pytest.mark.parametrize("count", range(148, 153))
def test_every_piece_of_code_is_fenced_and_none_is_a_bare_fence(count):
    lines = [f"  x={n:03}" for n in range(count + 149)]
    shown = [text.split("\n") for text in alone(cut("\n".join(["```py", *lines, "```"])))]
    assert all(piece[0] == "```py" and piece[-1] == "```" and len(piece) > 2 for piece in shown)
    assert [line for piece in shown for line in piece[1:-1]] == lines


def test_a_list_is_cut_between_its_outer_items():
    items = "\n".join(f"- item {n}\n  goes on\n  - inner\n  - inner" for n in range(200))
    assert all(kind == "list" and text.startswith("- item") for kind, text in pieces(cut(items)))


@pytest.mark.parametrize(
    "sentence",
    [
        "Dr. A. Gauge, e.g. the one in Fig. 2, reads 3.5 m at the weir. ",
        "The weir was built by Prof. Smith for 3 Mio. Euro in all. ",
        "苍鹭在堰边等待，水很冷。",
        "बगुला बांध के पास इंतज़ार करता है। ",
        "هل ينتظر مالك الحزين عند السد؟ ",
        "Цапля ждёт у плотины «каждое утро.» ",
    ],
)
def test_a_paragraph_is_cut_after_a_sentence_in_any_script(sentence):
    assert all(text.startswith(sentence.strip()) for _, text in pieces(cut(sentence * 200)))


@pytest.mark.parametrize(
    "unit", ["[One. Two three](https://example.com/a) ", "`a. B c` ", "[甲。乙](https://example.com/)"]
)
def test_links_and_code_spans_stay_whole(unit):
    assert all(re.fullmatch(f"(?:{re.escape(unit.strip())} ?)+", text) for _, text in pieces(cut(unit * 400)))


def test_a_letter_keeps_its_vowel_sign():
    assert all(text.startswith("ก") for _, text in pieces(cut("กกี่" * 1000 + "กี" * 999)))


def test_only_the_start_of_an_endless_heading_is_a_heading():
    assert [block.level for block in cut("## " + "word " * 600).blocks] == [2, 0, 0]


def test_a_header_too_large_to_repeat_is_not_repeated():
    document = cut(f"|{' column |' * 400}\n|{'---|' * 400}\n|{' 1 |' * 400}")
    assert alone(document) == [text for _, text in pieces(document)]


@pytest.mark.parametrize("unit", ["ACGT", " x", "[", "`", "> ", "- ", "|-", "\\", ". ", " ", "#", "<a "])
def test_one_huge_line_is_cut_into_few_blocks(unit):
    for opening in ("", "# ", "a | b\n"):
        text = f"{opening}{unit * (60_000 // len(unit))}x"
        assert len(check_blocks(markdown_document("https://example.com/", text)).blocks) < 200
