import re

import pytest
from markdown_it import MarkdownIt

from tests.convert.invariants import check_blocks, pieces
from tests.convert.seeded import seeded
from websum.convert import markdown_document
from websum.core.document import Metadata

PARSER = MarkdownIt("commonmark").enable("table")


def parse(markdown):
    return check_blocks(markdown_document("https://example.com/", markdown))


@pytest.mark.parametrize(
    "expected",
    [
        [("heading", "# A"), ("paragraph", "one\ntwo"), ("list", "- a\n\n  b\n- c"), ("paragraph", "> q\n>\n> r")],
        [("heading", "Title\n====="), ("paragraph", "text"), ("paragraph", "---")],
        [("code", "````md\n```\n# not a heading\n\n```\n````"), ("paragraph", "after")],
        [("list", "1. Run:"), ("code", "   ```sh\n   make\n   ```"), ("list", "2. Done")],
        [("list", "- Sizes:"), ("table", "  | a | b |\n  |---|---|\n  | 1 | 2 |")],
        [("paragraph", "text"), ("code", "    indented\n\n    # code")],
        [("paragraph", "!!! note"), ("code", "    ```py\n    x\n    ```")],
        [("paragraph", "term\n:   meaning\n\n    more of it"), ("paragraph", "next")],
        [("paragraph", "<!--\n# hidden\n\n```\n-->"), ("heading", "# Shown")],
        [("code", "```\nnever closed\n\n# x")],
    ],
)
def test_blocks(expected):
    assert pieces(parse("\n\n".join(text for _, text in expected) + "\n")) == expected


def test_code_and_tables_in_a_quote_are_blocks_of_their_own():
    document = parse("> Note\n>\n> ```py\n> x = 1\n> ```\n> | a |\n> |---|\n> | 1 |")
    _, code, table = document.blocks
    text = document.markdown
    assert text[code.frame.start : code.frame.body_start] == "> ```py\n"
    assert text[code.frame.body_end : code.frame.end] == "\n> ```"
    assert text[table.frame.start : table.frame.body_start] == "> | a |\n> |---|\n"
    assert table.frame.body_end == table.frame.end == len(text)


def test_headings_get_the_anchors_that_github_gives():
    headings = ["Set-up & `run_it()`", "[Linked](https://example.com/a)", "Usage", "Usage", "हिन्दी", "Own {#mine}"]
    document = parse("\n".join(f"## {heading}" for heading in headings))
    assert [block.anchors for block in document.blocks] == [
        ("set-up--run_it",),
        ("linked",),
        ("usage",),
        ("usage-1",),
        ("हिन्दी",),
        ("mine", "own"),
    ]


@pytest.mark.parametrize(
    "front_matter",
    [
        '---\ntitle: "Weirs: a survey"\nauthor: user_a\ndate: 2026-03-04\nlang: en\n---',
        "---\nTitle: >-\n  Weirs: a survey\nauthors:\n  - name: user_a\npubDate: 'Mar 4, 2026'\nlanguage: en\n---",
        '+++\ntitle = "Weirs: a survey"\nauthors = ["user_a"]\ndate = 2026-03-04T10:00:00Z\nlang = "en"\n+++',
        "---\n# A comment\ntitle: 'Weirs: a survey'\nauthor: user_a\ndate: 4 March 2026\nlang: en\n---",
    ],
)
def test_front_matter_gives_metadata_and_is_no_heading(front_matter):
    document = parse(f"{front_matter}\n# Heading\n")
    assert document.metadata == Metadata("Weirs: a survey", "user_a", "2026-03-04", "en")
    assert pieces(document) == [("code", front_matter), ("heading", "# Heading")]


def test_an_ambiguous_date_is_left_out_and_the_first_heading_is_the_title():
    assert parse("---\ndate: 03/04/2026\n---\n# **Weirs**").metadata == Metadata("Weirs")


LEAVES = [
    "words",
    "- one\n- two",
    "two\nlines",
    "a | b",
    "# One",
    "### Three ###",
    "#hashtag",
    "Title\n=====",
    "Long\ntitle\n---",
    "***",
    "```py\nx\n\n# y\n- z\n```",
    "~~~\n```\n~~~~",
    "````\n```\n> q\n````",
    "```\n```",
    "``` not `a fence`",
    "| a | b |\n|---|:-:|\n| 1 | 2 |",
    "text\na | b\n--- | ---\n1 | 2",  # Right after a list marker, markdown-it would take the marker for a cell.
    "| a \\| b |\n|---|",
    "| a | b |\n|---|",
    "<!--\n# no\n-->",
    "<pre>\n```\n\n</pre>",
]


MARKERS = ["> ", "- ", "*   ", "1. ", "10) "]


def blocks(chance, depth):
    """Write a few leaves, some of them within quotes and list items."""
    parts = []
    for gap in chance.some(["\n", "\n\n"], 3):
        if depth and chance.random() < 0.4:
            marker = chance.choice(MARKERS)
            rest = "> " if marker == "> " else " " * len(marker)
            parts += [marker, blocks(chance, depth - 1).replace("\n", "\n" + rest), gap]
        else:
            parts += [chance.choice(LEAVES), gap]
    return "".join(parts[:-1])


@seeded(300)
def test_headings_fences_and_tables_are_where_markdown_it_finds_them(chance):
    markdown = f"start\n\n{blocks(chance, 3)}"
    tokens = PARSER.parse(markdown)
    shown_as_text = "\n".join(token.content for token in tokens if token.type in ("inline", "code_block"))
    if re.search(r"^ *(```+[^`]*|~~~+)$", shown_as_text, re.MULTILINE):
        return  # An over-indented fence, which websum takes for one on purpose.
    kinds = {"heading_open": "heading", "fence": "code", "table_open": "table"}
    lines = markdown.split("\n")
    expected = [(kinds[t.type], "\n".join(lines[slice(*t.map)]).rstrip()) for t in tokens if t.type in kinds]
    document = parse(markdown)
    assert [(b.kind, document.block_text(b).rstrip()) for b in document.blocks if b.level or b.frame] == expected


FRAGMENTS = [*"\n \t|=`\xa0\r\x0c😀", "\n\n", "    ", "> ", "- ", "1. ", "# ", "```", "~~~", "---", ": ", "<!--", "-->"]
FRAGMENTS += ["word", "[a](b)", "é" * 700, "x. Y" * 400, " " * 1500, "| a |\n" * 300]


@seeded(400)
def test_any_text_is_covered_by_blocks_within_the_limit(chance):
    markdown = chance.text(FRAGMENTS, 20)
    assert parse(markdown).markdown == markdown
