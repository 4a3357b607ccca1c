import pytest

from tests.convert.invariants import check_blocks, pieces
from tests.convert.seeded import seeded
from tests.convert.structure.reading import outline, parts, read
from websum.convert import cutting, markdown_document
from websum.convert.structure import prose
from websum.convert.structure.prose import prose_document
from websum.core.errors import ConversionError

BODY = "\n\n   The wheel turns.\n\n   1.  Open the sluice\n\n   Then it stops.\n\n"
RFC = BODY.join(
    [
        "Abstract",
        "Table of Contents\n\n   1.  Wheels . . . . . . . 2\n   2.  Stones . . . . . . . 3",
        "1.  Wheels",
        "Miller          Standards Track          [Page 1]\n\f\nRFC 9999          Mills          May 2020",
        "1.1.  404 Not Found",
        "1.1.1.  A Title That Is Far Too Long to Stay on One Line of the\n        Page",
        "Appendix A.  Grain",
        "A.1.  Rye",
        "",
    ]
)
REST = """\
=====
Mills
=====

.. _the-wheel:

Wheel
=====
It turns.

.. class:: Wheel(size)

   A wheel.

   .. method:: turn()

      Turns it.

Spokes
~~~~~~

1. Count them

======  =====
Name    Count
======  =====

Stone
=====
"""


def test_an_rfc_has_its_sections_but_no_list_items_or_page_headers():
    assert outline(read("rfc.txt", RFC)) == [
        (1, "Abstract"),
        (1, "Table of Contents"),
        (1, "1. Wheels"),
        (2, "1.1. 404 Not Found"),
        (3, "1.1.1. A Title That Is Far Too Long to Stay on One Line of the"),
        (1, "Appendix A. Grain"),
        (2, "A.1. Rye"),
    ]


def test_restructured_text_has_levels_labels_and_definitions():
    document = read("a.rst", REST)
    assert outline(document) == [(1, "Mills"), (2, "Wheel"), (3, "Wheel"), (4, "turn"), (3, "Spokes"), (2, "Stone")]
    assert [document.block_text(block) for block in document.blocks if block.anchors] == ["Wheel\n====="]
    assert parts(document)["turn"] == "   .. method:: turn()\n\n      Turns it."


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("Steps:\n\n1. Open it\n\n2. Wait\n\n3. Shut it\n\nDone.\n", []),
        ("1. Scope\n\nAll mills.\n\n2. Terms\n\nNone.\n", ["1. Scope", "2. Terms"]),
        ("NAME\n    mill\n\nSYNOPSIS\n    mill -x\n\nSEE ALSO\n    kiln\n", ["NAME", "SYNOPSIS", "SEE ALSO"]),
        ("= Mills\n\nText.\n\n== Wheels\n\nText.\n", ["Mills", "Wheels"]),
        ("# a comment\n\nkey 1\n\n# another\n\nkey 2\n", []),
        ("Version 1.1\n- b\n\nVersion 1.0\n- a\n", ["Version 1.1", "Version 1.0"]),
    ],
)
def test_other_headings_of_plain_text(text, titles):
    assert [title for _, title in outline(read("a.text", text))] == titles


TOKENS = [
    "\n",
    "\n\n",
    "\n\n",
    "===",
    "---",
    "abc",
    "1.1 Ab",
    "v1.2",
    "v1.1",
    "   ",
    "\f",
    ".. function:: f",
    "NAME",
    "x" * 700,
]


@seeded(100)
def test_any_text_has_sound_blocks(chance):
    check_blocks(prose_document("", chance.text(TOKENS, 40)))


@seeded(100)
def test_any_csv_has_sound_blocks(chance):
    read("a.csv", "a,b\n" + chance.text([*'",,\n\n a', "x" * 500, "é" * 300], 40))


def test_very_many_paragraphs_share_blocks_in_plain_text_and_are_refused_in_markdown(monkeypatch):
    monkeypatch.setattr(prose, "_MANY_PARAGRAPHS", 500)
    monkeypatch.setattr(cutting, "MAX_BLOCKS", 900)
    assert len(read("a.txt", "a\n\n" * 1000).blocks) == 3
    with pytest.raises(ConversionError, match="over 900 paragraphs"):
        markdown_document("", "a\n\n" * 1000)


def test_mdx_source_is_code_whatever_its_blank_lines():
    source = "import {\n  Tab,\n} from './tabs'\nexport const A = () => {\n  const b = 1;\n\n  - b;\n\n  return b;\n};"
    document = markdown_document("", f"{source}\n\n# Mills\n\nexport duties rose.\n")
    assert pieces(document) == [("code", source), ("heading", "# Mills"), ("paragraph", "export duties rose.")]
