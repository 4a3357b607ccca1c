import itertools
import re

import pytest

from tests.convert.invariants import pieces
from tests.convert.pdf_builder import IMAGE, LOCK, annotation, build_pdf, glyphs, lines, text
from tests.convert.seeded import seeded
from tests.convert.test_formats import SAVED, download, read, refusal
from tests.mcp_client import connect, fenced, text_of
from websum.convert.formats import links
from websum.core.document import Link, Metadata
from websum.text.links import strip_links

LEFT = [f"the left column goes on and on with its line {n}" for n in range(8)]
RIGHT = [f"the next column goes on and on with its line {n}" for n in range(8)]


def pdf(*pages, **options):
    return read(build_pdf(*pages, **options))


def texts(document):
    return [shown for _, shown in pieces(document)]


def test_headings_paragraphs_lists_code_and_tables():
    rows = [("Station", "Depth"), ("Weir", "3"), ("Mill race", "12")]
    page = [
        text("River survey", y=100, size=20),
        text("1 Method", y=140, size=13),
        *lines("Each station records the depth and the flow of the river", "at dawn.", y=160),
        text("1.1 Tools", y=200, font="bold"),
        *lines("• a gauge", "• a notebook", y=220),
        text("def depth(station):", y=260, font="code"),
        text("return table[station](1)", x=96, y=272, font="code"),
        *(text(cell, x, 300 + 14 * n) for n, row in enumerate(rows) for cell, x in zip(row, (72, 200), strict=True)),
    ]
    document = pdf(page, info="/Title(Microsoft Word - draft.doc)/Author(user_a)/CreationDate(D:20260304100000Z)")
    assert pieces(document) == [
        ("heading", "# River survey"),
        ("heading", "## 1 Method"),
        ("paragraph", "Each station records the depth and the flow of the river at dawn."),
        ("heading", "### 1.1 Tools"),
        ("list", "- a gauge"),
        ("list", "- a notebook"),
        ("code", "```\ndef depth(station):\n    return table[station](1)\n```"),
        ("table", "| Station | Depth |\n|---|---|\n| Weir | 3 |\n| Mill race | 12 |"),
    ]
    assert document.metadata == Metadata("River survey", "user_a", "2026-03-04")
    assert read(build_pdf(page), format="text").markdown.startswith("River survey\n\n1 Method")


@pytest.mark.parametrize("drawn", ["in order", "line by line", "right first", "title last"])
def test_two_columns_are_read_one_after_the_other(drawn):
    title = [text("A title that runs across both of the columns", x=120, y=150, size=18)]
    left, right = lines(*LEFT), lines(*RIGHT, x=320)
    page = {
        "in order": title + left + right,
        "line by line": title + list(itertools.chain(*zip(left, right, strict=True))),
        "right first": title + right + left,
        "title last": left + right + title,
    }[drawn]
    assert texts(pdf(page)) == ["# A title that runs across both of the columns", " ".join(LEFT + RIGHT)]


def test_a_table_with_long_cells_is_not_taken_for_columns():
    left, right = [row.capitalize() for row in LEFT], [row.capitalize() for row in RIGHT]
    page = itertools.chain(*zip(lines(*left), lines(*right, x=320), strict=True))
    assert f"| {left[3]} | {right[3]} |" in pdf(page).markdown


def test_page_numbers_go_a_running_header_stays_once_and_totals_stay():
    pages = [
        [
            text("Journal of Weirs", y=40, size=8),
            text(f"Chapter on {name}", y=52, size=8),
            text(str(n + 40), x=520, y=52, size=8),
            text(f"About the {name}."),
            text(f"Total {n * 7}", y=700),
            text(f"Page {n} of 4", x=280, y=760),
        ]
        for n, name in enumerate(["heron", "otter", "pike", "wren"], 1)
    ]
    document = pdf(*pages)
    assert texts(document)[:6] == [
        *("Journal of Weirs\nChapter on heron", "About the heron.", "Total 7"),
        *("Chapter on otter", "About the otter.", "Total 14"),
    ]
    assert [block.page for block in document.blocks] == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]
    assert [block.anchors for block in document.blocks[:4]] == [("page=1",), (), (), ("page=2",)]


@pytest.mark.parametrize(
    "margins",
    [
        [["Your booking code is", "4821"]],
        [["Your booking code is", "4821"], ["Your gate code is", "4822"]],
        [[f"Invoice {1001 + n}"] for n in range(6)],
        [[f"Question {1 + n}"] for n in range(6)],
        [["Status: paid"], ["Status: open"], ["Status: paid"]],
        [["17"], ["230"], ["4"]],
    ],
)
@pytest.mark.parametrize("y", [60, 740])
def test_values_in_a_margin_stay(margins, y):
    document = pdf(*([*lines(*rows, y=y), text("The heron waits.", y=400)] for rows in margins))
    for page, rows in enumerate(margins, 1):
        shown = " ".join(document.block_text(block) for block in document.blocks if block.page == page)
        assert all(row in shown for row in rows)


def test_a_number_after_a_label_stays_even_if_it_rises_with_the_page():
    pages = [[text("Order no.", y=40), text(str(7 + n), x=500, y=40), text("The heron waits.")] for n in range(4)]
    assert re.findall(r"Order no. (\d+)", pdf(*pages).markdown) == ["7", "8", "9", "10"]


def test_a_running_header_that_copies_a_title_of_two_lines_goes():
    first = [*lines("Chapter 6. Herons of the", "Upper Weir", size=20, font="bold"), *lines(*LEFT, y=300)]
    later = [[text("Herons of the Upper Weir", y=40), *lines(*RIGHT)]] * 3
    assert pdf(first, *later).markdown.count("Herons of the Upper Weir") == 1


def test_a_footer_stays_once_and_parts_no_paragraph():
    pages = [[*lines(*rows), text(f"Prices exclude VAT - Page {n}", y=760)] for n, rows in ((1, LEFT), (2, RIGHT))]
    assert pdf(*pages).markdown == " ".join(LEFT + RIGHT) + "\n\nPrices exclude VAT"


def test_a_paragraph_goes_on_over_a_footnote_and_a_page_break():
    first = [
        *lines(*LEFT[:2], "the left column ends at last with a broken mea-", y=560),
        text("1 A note.", y=620, size=8),
    ]
    document = pdf(first, lines("surement of the depth of the water at the weir."))
    assert "a broken measurement of the depth" in document.markdown
    assert [(block.page, document.block_text(block)[-12:]) for block in document.blocks] == [
        (1, "1 A note."),
        (1, "measurement "),
        (2, "at the weir."),
    ]


def test_a_hyphen_stays_only_if_it_belongs_to_the_word():
    rows = [
        "a well-known weir is kept by the Anglo-",
        "Saxon mill and it has a very well-",
        "known and rather old foun-",
    ]
    markdown = pdf(lines(*rows, "dation under its own pre-", "and post-war walls.")).markdown
    assert all(words in markdown for words in ("Anglo-Saxon", "very well-known", "foundation", "pre- and post-war"))


def test_a_file_from_tex_keeps_its_accents_raised_text_footnotes_and_outline():
    document = read((SAVED / "tex.pdf").read_bytes())
    accents, raised = texts(document)[1:3]
    assert accents == "Erdős, Émile, Über, naïve, à la crème, Çetin, Dvořák, Ångström, Żubr, Tōkyō and x̂ are ‘names’."
    assert raised == (
        "We have A^−1, x^2, e^(−x^2), x^(n+1), 10^−6, 101_2, H2O, ^(14)C and the 1st. "
        "Build with gcc 10[^107] today.[^2]"
    )
    assert texts(document)[-2:] == ["[^107]: Or any later release.", "[^2]: The second note."]
    assert document.heading_path(6) == ("1 Names", "read.tide Tide input", "Arguments")


def test_an_exponent_does_not_become_a_digit():
    page = [text("about 10"), text("6", x=111, y=196, size=7), text("drops and 106 fish", x=118)]
    assert pdf(page).markdown == "about 10^6 drops and 106 fish"


@pytest.mark.parametrize(
    ("end", "start", "font", "whole"),
    [
        ("-fc-prototypes-", "external", "plain", "-fc-prototypes-external"),
        ("--no-", "clobber", "code", "--no-clobber"),
        ("./debian/", "rules", "code", "./debian/rules"),
        ("/usr/share/", "doc/README", "plain", "/usr/share/doc/README"),
        ("os.path.", "join", "code", "os.path.join"),
        ("/usr/lib/", "and", "plain", "/usr/lib/ and"),
        ("/usr/", "/etc", "code", "/usr/ /etc"),
        ("https://example.com/", "about", "plain", "https://example.com/about"),
        ("https://example.com/", "or", "plain", "https://example.com/ or"),
    ],
)
def test_a_line_break_does_not_change_a_name(end, start, font, whole):
    page = [text("To build all of the parts you must use"), text(end, x=245, font=font)]
    page += [text(start, y=212, font=font), text("as it says.", x=80 + 6 * len(start), y=212)]
    assert f" use {whole} as it" in pdf(page).markdown


def test_a_lone_monospaced_word_is_no_listing():
    assert pieces(pdf([text("TRUE", font="code"), text("make all", y=300, font="code")])) == [
        ("paragraph", "TRUE"),
        ("code", "```\nmake all\n```"),
    ]


def test_a_font_with_unicode_in_its_name_is_no_code_font():
    assert pieces(pdf(lines(*LEFT, font="unicode"))) == [("paragraph", " ".join(LEFT))]


def test_a_ticked_item_differs_from_an_unticked_one():
    rows = [glyphs(*("✓□ YesNo".index(sign) for sign in row), y=y) for row, y in (("✓ Yes", 200), ("□ No", 212))]
    assert texts(pdf(rows, glyph_set="✓□ YesNo")) == ["- ✓ Yes", "- □ No"]


def test_a_note_and_a_title_lose_the_characters_that_a_reader_cannot_see():
    unseen = "<feff{}>".format("Low\U000e0049\U000e0067".encode("utf-16-be").hex())
    document = pdf(
        [text("Tide:"), annotation(f"/Subtype/FreeText/Contents{unseen}", 72, 400, 80)], info=f"/Title{unseen}"
    )
    assert (texts(document), document.metadata.title) == (["Tide:", "Low"], "Low")


def test_line_numbers_go():
    rows = LEFT + RIGHT
    numbers = [text(str(n + 1), x=45, y=200 + 12 * n, size=6) for n in range(len(rows))]
    assert pdf(itertools.chain(*zip(numbers, lines(*rows), strict=True))).markdown == " ".join(rows)


def test_unseen_text_and_watermarks_go_and_sideways_text_comes_last():
    page = [
        text("Stamp on the side", x=30, y=500, turn="0 1 -1 0"),
        text("DRAFT", x=200, y=500, size=60, turn=".7 .7 -.7 .7"),
        text("unseen, in a mode that draws nothing, and longer than all the rest", y=300, invisible=True),
        text("unseen, off the page", x=700, y=320),
        text("unseen, too small", y=340, size=0.5),
        text("The heron waits by the weir."),
    ]
    assert texts(pdf(page)) == ["The heron waits by the weir.", "Stamp on the side"]


def test_a_scan_is_read_where_it_has_recognised_text():
    document = pdf([IMAGE, text("The heron waits.", invisible=True)], [IMAGE])
    assert texts(document) == ["The heron waits.", "[image: a page without text]"]
    assert document.scanned_pages == (2,)


def test_every_page_of_a_scan_has_a_placeholder():
    assert texts(pdf(*[[IMAGE]] * 3)) == ["[image: a page without text]"] * 3
    document = pdf(*[[IMAGE, text("Scanned by the library", y=770)]] * 3)
    assert texts(document) == [
        "[image: a scanned page]",
        "Scanned by the library",
        *["[image: a page without text]"] * 2,
    ]
    assert document.scanned_pages == (1, 2, 3)


def test_a_stamp_does_not_hide_a_scan_but_a_title_over_a_photograph_is_text():
    document = pdf([IMAGE, text("Received on 3 March", y=300)], [IMAGE, text("The weir in winter", size=30)])
    assert texts(document)[:2] == ["[image: a scanned page]", "Received on 3 March"]
    assert document.scanned_pages == (1,)


@pytest.mark.parametrize(("across", "down"), [(0, 0), (0.4, 0), (1, 1), (-1.5, 0.5)])
@pytest.mark.parametrize("unit", ["page", "line", "word", "word by word, then again", "letter"])
def test_overprinted_text_is_read_once(unit, across, down):
    rows = [f"the ramp shuts shuts all of week {n}{n} and so on" for n in range(7)]
    pattern = {"page": ".+", "line": ".+", "letter": r"\S"}.get(unit, r"\S+")
    placed = [
        [(found[0], 72 + 6 * found.start(), 200 + 12 * n) for found in re.finditer(pattern, row)]
        for n, row in enumerate(rows)
    ]
    everything = list(itertools.chain(*placed))
    groups = {"page": [everything], "word by word, then again": placed}.get(unit, [[one] for one in everything])
    page = [
        text(shown, x + shift * across, y + shift * down, font="code")
        for group in groups
        for shift in (0, 1)
        for shown, x, y in group
    ]
    assert pdf(page).markdown.strip("`").split() == " ".join(rows).split()


def link(url, x, y, width):
    return annotation(f"/Subtype/Link/A<</S/URI/URI({url})>>", x, y - 10, width, 12)


def test_links_are_written_around_their_words():
    rows = ["Fees for all of the boats are in the harbour", "tariff, as rows[a](b), and at example.com/a."]
    url = "https://example.com/the fees"
    page = [*lines(*rows), link(url, 206, 200, 54), link(url, 72, 212, 20), link("https://example.com/a", 193, 212, 70)]
    body = build_pdf([*page, link("javascript:void", 72, 200, 22)])
    document = read(body)
    assert document.is_markdown and document.markdown == (
        r"Fees for all of the boats are in [the harbour tariff](https://example.com/the%20fees), as rows[a]\(b), "
        "and at example.com/a."
    )
    assert strip_links(document.markdown).replace("\\", "") == read(body, format="text").markdown == " ".join(rows)
    assert links(download(body)) == [Link("https://example.com/the%20fees", "the harbour tariff")]


@pytest.mark.parametrize("has_form", [True, False])
def test_form_values_stand_beside_their_labels(has_form):
    def field(name, entries, x, y, width=100):
        return annotation(f"/T({name}){entries}/Subtype/Widget", x, y - 11, width)

    def box(name, state, x):
        return field(name, f"/FT/Btn/V/{state}/AS/{state}/AP<</N<</Yes 3 0 R>>>>", x, 280, 10)

    page = [
        *(text(label, y=200 + 40 * n) for n, label in enumerate(["Boat:", "Remarks:", "Sail"])),
        *(text("Motor", x=130, y=280), text("Code:", y=320)),
        field("boat", "/FT/Tx/V<feff004800e90072006f006e>", 110, 200),
        field("remarks", "/FT/Tx/V(None at\\rall.)", 72, 256),
        *(box("sail", "Yes", 58), box("motor", "Off", 116)),
        field("code", "/FT/Tx/Ff 8192/V(unseen)", 110, 320),
        field("hidden", "/FT/Tx/F 2/V(unseen)", 300, 320),
        annotation("/Subtype/FreeText/Contents(Approved)", 72, 400, 80),
    ]
    words = " ".join(pdf(page, has_form=has_form).markdown.split())
    assert words == "Boat: Héron Remarks: None at all. ☒ Sail ☐ Motor Code: Approved"


@pytest.mark.parametrize(
    ("from_the_left", "expected"),
    [
        (["ل", "لا", "خ", " ", "ل", "ا", "م", "ع", "لأ", "ا"], "الأعمال خلال"),
        (["\ufee1", "\ufefc", "\ufeb3"], "سلام"),
        ([*".12.5% ", *"ריחמ", *" ,New York ", *"(לוחכ) למנ"], "נמל (כחול) New York, מחיר 12.5%."),
        ([*"It says ", *"םלוע םולש", *" here."], "It says שלום עולם here."),
    ],
)
def test_right_to_left_text_is_in_the_order_of_reading(from_the_left, expected):
    glyph_set = sorted(set(from_the_left))
    assert pdf([glyphs(*map(glyph_set.index, from_the_left))], glyph_set=glyph_set).markdown == expected


def test_a_right_to_left_table_begins_on_the_right():
    rows = [("שם", "מחיר"), ("אנפה", "17"), ("שחף", "24")]
    glyph_set = sorted(set("".join(itertools.chain(*rows))))
    page = [
        glyphs(*map(glyph_set.index, cell if cell.isdigit() else cell[::-1]), x=right - 5 * len(cell), y=200 + 14 * n)
        for n, row in enumerate(rows)
        for cell, right in zip(row, (500, 400), strict=True)
    ]
    assert pdf(page, glyph_set=glyph_set).markdown == "| שם | מחיר |\n|---|---|\n| אנפה | 17 |\n| שחף | 24 |"


@pytest.mark.parametrize(
    ("body", "code", "word"),
    [
        (build_pdf([text("Weir")], trailer=LOCK), "pdf_locked", "password"),
        (build_pdf([]), "pdf_no_text", "no readable text"),
        (build_pdf([text("Weir")])[:60], "pdf_damaged", "damaged"),
        (build_pdf(*[[]] * 5001), "pdf_too_long", "5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pdf_that_cannot_be_read_says_why(body, code, word):
    error = refusal(body)
    assert (error.code, word in error.message) == (code, True)


PATTERNS = ["{}", "• {}", "1. {}", "{} and then a long line that goes on to the end of a column", "{} end."]


@seeded(60)
def test_every_word_inside_the_margins_appears_once_and_knows_its_page(chance):
    pages, expected = [[] for _ in range(chance.randint(1, 3))], {}
    for number, page in enumerate(pages, 1):
        for y in itertools.accumulate(chance.some([12, 12, 18, 30], 11), initial=200):
            expected[word := f"w{len(expected)}w"] = number
            x, size = chance.choice([72, 90, 200, 320]), chance.choice([8, 10, 10, 16])
            font = chance.choice(["plain", "plain", "bold", "code"])
            page.append(text(chance.choice(PATTERNS).format(word), x, y, size, font))
    document = pdf(*pages)
    assert [block.page for block in document.blocks] == sorted(block.page for block in document.blocks)
    for word, number in expected.items():
        assert [block.page for block in document.blocks if word in document.block_text(block)] == [number]


async def test_a_page_can_be_asked_for_by_its_number(site, make_settings):
    pages = [lines(*[f"Reading {n} of the day was taken at the mill, and it was usual."] * 30) for n in range(6)]
    pages[4] = lines("The heron nests beside the upper weir.")
    url = site.add("/survey", build_pdf(*pages), "application/octet-stream")
    async with connect(make_settings()) as client:
        reply = text_of(await client.call_tool("fetch_url", {"url": f"{url}#page=5", "max_tokens": 200}))
    assert "p.5\nThe heron nests" in fenced(reply)
