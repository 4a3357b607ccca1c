import itertools
import random
import re

import pytest

from tests.convert.pdf_builder import lines, rules, text
from tests.convert.seeded import seeded
from tests.convert.test_pdf import LEFT, RIGHT, link, pdf, texts

XS = (72, 150, 400, 460)
LOG = [("Date", "Boat", "Fee"), *((f"{n} May", boat, str(7 * n)) for n, boat in enumerate(["Tern", "Auk"] * 3, 1))]
PARTS = [
    ("Part", "What it does", "Offset"),
    ("Winch", "Hauls the cradle up the ramp and holds it there\nwhile the boat is chocked", "0x10"),
    ("Brake", "Stops the drum when the power fails or when the\noperator lets go of the lever, or when the rope is\n"
     "slack", "4"),
    ("Horn", "Warns the quay", "0x18"),
]  # fmt: skip


def drawn(rows, *, top=200, padding=6, is_ruled=False, is_centred=False, order="rows"):
    cells, ys = [], [top]
    for number, row in enumerate(rows):
        height = max(cell.count("\n") + 1 for cell in row)
        for column, cell in enumerate(row):
            drop = 6 * (height - cell.count("\n") - 1) * is_centred
            shown = lines(*cell.split("\n"), x=XS[column] + 3, y=ys[-1] + 9 + padding / 2 + drop)
            cells.append((number, column, "".join(shown) if cell else ""))
        ys.append(ys[-1] + 12 * height + padding)
    if order == "shuffled":
        random.Random(1).shuffle(cells)
    else:
        cells.sort(key=lambda cell: {"rows": cell[:2], "columns": cell[1::-1], "upwards": (-cell[0], cell[1])}[order])
    return [content for *_, content in cells] + [rules(XS, ys)] * is_ruled


def written(rows):
    header, *body = ("| " + " | ".join(cell.replace("\n", " ") for cell in row) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("order", ["rows", "columns", "upwards", "shuffled"])
@pytest.mark.parametrize("rows", [LOG, PARTS], ids=["short", "wrapped"])
def test_a_table_is_read_by_rows_in_whatever_order_it_is_drawn(rows, order, is_ruled):
    page = [text("Launch log", y=185), *drawn(rows, order=order, is_ruled=is_ruled), text("Table 1", y=350)]
    assert texts(pdf(page)) == ["Launch log", written(rows), "Table 1"]


@pytest.mark.parametrize("style", [{"padding": 0}, {"is_centred": True}, {"is_centred": True, "is_ruled": True}])
def test_a_wrapped_cell_stays_in_its_row(style):
    assert pdf(drawn(PARTS, **style)).markdown == written(PARTS)


def test_a_grid_that_rules_only_its_header_still_has_rows():
    assert pdf([*drawn(LOG, padding=2), rules(XS, (200, 214, 298))]).markdown == written(LOG)


def test_a_cell_that_spans_rows_is_repeated():
    rows = [("Quay", "Boat", "Fee"), ("North", "Tern", "7"), ("", "Auk", "9")]
    page = [*drawn(rows), rules(XS, (200, 218, 254)), rules(XS[1:], (218, 236))]
    assert pdf(page).markdown.endswith("| North | Tern | 7 |\n| North | Auk | 9 |")


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("repeats_header", [True, False])
def test_a_table_over_several_pages_has_its_header_once(repeats_header, is_ruled):
    header, rows = ("Berth", "Depth in metres", "Fee"), [(f"Quay {n}", f"{n / 10}", str(3 * n)) for n in range(90)]
    pages = [
        [
            text("Harbour tables", y=30),
            *drawn([header] * (repeats_header or not n) + rows[30 * n : 30 * n + 30], top=50, is_ruled=is_ruled),
            text(str(n + 1), x=300, y=770),
        ]
        for n in range(3)
    ]
    document = pdf(*pages)
    assert document.markdown == "Harbour tables\n\n" + written([header, *rows])
    assert [block.page for block in document.blocks] == [1, 1, 2, 3]
    assert document.span(4, 4).text == written([header, *rows[60:]])


def test_another_table_on_the_next_page_is_not_joined():
    assert texts(pdf(drawn(LOG), drawn(PARTS))) == [written(LOG), written(PARTS)]


def placed(rows, xs, *, top=200, is_by_columns=False):
    """Each cell begins at its column's `x`, or ends at it if that is negative. A digit is 5.56 points wide."""
    cells = [
        (at, text(cell, x if x > 0 else -x - 5.56 * len(cell), top + 14 * number))
        for number, row in enumerate(rows)
        for at, (cell, x) in enumerate(zip(row, xs, strict=True))
        if cell
    ]
    return [content for _, content in sorted(cells, key=lambda cell: cell[0] * is_by_columns)]


COUNTS = [("Boat", "In", "Out"), ("Tern", "3", "0"), ("Auk", "4", "1"), ("Skua", "5", "2"), ("Gull", "16", "7")]
ACCOUNT = [("Item", "Debit", "Credit"), ("Rent", "500", ""), ("Pay", "", "900"), ("Tea", "4", ""), ("Gift", "", "20")]


@pytest.mark.parametrize(
    "ruling",
    [
        [rules((68, 146, 260), range(190, 261, 14))],
        [rules((68, 146, 196, 260), (190, 204, 232, 260))],
        [rules((68, 146, 196, 260), (190, 204)), rules((68, 260), range(204, 261, 14))],
        [rules((68, 146, 196, 260), (190, 204, 260)), rules((146, 196, 260), range(204, 261, 14))],
        [rules((68, 146, 196, 260), (190, 204))],
    ],
    ids=["two columns in one", "two rows in one", "columns in the header", "rows by the figures", "only the header"],
)
def test_a_partly_ruled_table_keeps_its_values_apart(ruling):
    assert pdf([*placed(COUNTS, (72, 150, 200)), *ruling]).markdown == written(COUNTS)


def test_a_tightly_set_table_keeps_its_headings_and_figures_apart():
    rows = [("Boat", "Calls", "Tons"), *((f"B{n}{n}{n}", f"{n}{n}.{n}{n}", f"{n}{n}.{n}5") for n in range(1, 5))]
    assert pdf(placed(rows, (72, 102, 133))).markdown == written(rows)


def test_a_lone_heading_over_a_column_of_figures_is_the_header():
    rows = [("", "Calls"), *(row[:2] for row in COUNTS[1:])]
    assert pdf([*placed(rows, (72, 150)), rules((68, 200), (204, 204))]).markdown == written(rows)


def test_right_aligned_figures_stay_under_left_aligned_headers():
    page = [*placed(ACCOUNT[:1], (72, 150, 250)), *placed(ACCOUNT[1:], (72, -230, -330), top=214)]
    assert pdf(page).markdown == written(ACCOUNT)


@pytest.mark.parametrize("rows", [ACCOUNT, [("Boat", "Use", "Port"), *[("Auk", "Tug", "Hull")] * 25]])
def test_a_sparse_or_long_table_that_is_drawn_by_columns_is_read_by_rows(rows):
    assert pdf(placed(rows, (72, 150, 250), is_by_columns=True)).markdown == written(rows)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_it_does_not_matter_which_column_is_drawn_first(order):
    before, after = "Launch log", "This sentence comes after the table, and runs on under every one of the columns."
    notes = [("Item", "Note", "Fee"), ("Rent", "", "5"), ("Pay", "Late", "9"), ("Tea", "", "4"), ("Gift", "Kind", "")]
    for rows in (ACCOUNT, notes, [("Boat", "Use", "Port"), *[("Auk", "Tug", "Hull")] * 25]):
        cells = [text(row[at], XS[at], 200 + 14 * n) for at in order for n, row in enumerate(rows) if row[at]]
        page = [text(before, y=180), *cells, text(after, y=216 + 14 * len(rows))]
        assert texts(pdf(page)) == [before, written(rows), after]
    assert pdf([cell for at in order for cell in drawn(PARTS)[at::3]]).markdown == written(PARTS)


@pytest.mark.parametrize("is_by_columns", [False, True])
@pytest.mark.parametrize("is_ruled", [False, True])
@pytest.mark.parametrize("x", [150, 165, 175, 182, 184, 188])  # The long cell ends at 183.
def test_text_that_overflows_its_cell_stays_apart_from_the_next(x, is_ruled, is_by_columns):
    for value in ("42", "Hull"):
        rows = [*COUNTS[:2], ("Kittiwake of the Isles 2031", value, "8"), *COUNTS[3:]]
        page = placed(rows, (66, x, 250), is_by_columns=is_by_columns)
        assert pdf(page + [rules((62, x - 3, 246, 300), range(190, 261, 14))] * is_ruled).markdown == written(rows)


def test_kerned_pieces_of_a_word_and_a_grouped_figure_stay_whole():
    assert pdf([text("T", 72), text("own", 77), text("1", 110), text("1", 114.8)]).markdown == "Town 11"
    rows = [("Boat", "Tons"), *((f"Boat {n}", f"{n}00" if n % 2 else f"12 345 {n}00") for n in range(1, 8))]
    cells = [
        (text(a, y=200 + 14 * n), text(b, 164 if " " in b else 200, 200 + 14 * n)) for n, (a, b) in enumerate(rows)
    ]
    assert pdf([cell for row in cells for cell in row]).markdown == written(rows)


def test_a_continued_table_keeps_a_column_that_is_empty_on_its_page():
    rest = [(f"Boat {n}", "", str(n * n)) for n in range(4)]
    assert pdf(placed(COUNTS, (72, 150, 200)), placed(rest, (72, 150, 200))).markdown == written(COUNTS + rest)


def test_a_continued_table_keeps_a_row_that_equals_its_first():
    rest = [COUNTS[1], *((f"Boat {n}", "1", str(n * n)) for n in range(3))]
    pages = (placed(rows, (72, 150, 200)) for rows in (COUNTS, COUNTS[:1] + rest))
    assert pdf(*pages).markdown == written(COUNTS + rest)


@pytest.mark.parametrize("header", [[("Year", "In", "Out", "Lost")], []], ids=["headed", "continued"])
def test_a_column_of_years_is_not_taken_for_line_numbers(header):
    rows = header + [(str(2000 + n), f"{n}.5", f"{7 * n}.0", f"{n * n}.1") for n in range(35)]
    assert pdf(placed(rows, (72, 150, 200, 250), is_by_columns=True)).markdown == written(rows)


def test_a_header_of_two_tiers_and_groups_of_rows_make_one_table():
    body = [(f"Boat {n}", str(n), str(n * n), str(7 * n), str(n + 40)) for n in range(60)]
    rows = [
        ("Boat", "In", "Out", "In", "Out"),
        ("Under sail", "", "", "", ""),
        *body[:4],
        ("Under power", "", "", "", ""),
    ]
    page = [text("Table 2: Calls", y=60), text("Northern quay", 154, 86), text("Southern quay", 254, 86)]
    document = pdf([*page, *placed(rows + body[4:45], (72, 150, 200, 250, 300), top=100)])
    header = [("Boat", "Northern quay", "", "Southern quay", ""), ("", "In", "Out", "In", "Out")]
    assert document.markdown == "Table 2: Calls\n\n" + written([*header, *rows[1:], *body[4:45]])
    assert document.span(3, 3).text.startswith(written(header))


def test_two_tables_of_figures_with_the_same_columns_stay_apart():
    page = [*placed(COUNTS, (72, 150, 200)), text("At night", y=280), *placed(COUNTS, (72, 150, 200), top=296)]
    assert texts(pdf(page)) == [written(COUNTS), "At night", written(COUNTS)]


def test_dots_that_lead_to_figures_go():
    rows = [COUNTS[0], *((f"{boat} ..............", *figures) for boat, *figures in COUNTS[1:])]
    assert pdf(placed(rows, (72, 170, 220))).markdown == written(COUNTS)


def test_a_caption_inside_the_frame_is_not_the_header():
    page = [text("Table 3: Calls", y=186), *placed(COUNTS, (72, 150, 200)), rules((68, 260), (176, 190))]
    assert texts(pdf([*page, rules((68, 146, 196, 260), range(190, 261, 14))])) == ["Table 3: Calls", written(COUNTS)]


def numbered(*markers):
    return [text(part, x, 200 + 14 * n) for n, mark in enumerate(markers) for part, x in ((mark, 72), ("Weir", 120))]


@pytest.mark.parametrize(
    "page",
    [
        [*lines(*LEFT), *lines(*RIGHT, x=320), rules((60, 560), (180, 300))],
        [*lines(*["heron, 12", "otter, 3", "pike, 7"] * 3), *lines(*["tern, 4", "vole, 9", "wren, 1"] * 3, x=320)],
        [rules(range(100, 500, 40), range(100, 500, 40)), text("Peak", 150, 150), text("Low", 310, 390)],
        [
            *(text(str(50 - 10 * n), 80, 195 + 20 * n) for n in range(6)),
            *(text(value, x, y) for value, x, y in (("May", 130, 215), ("June", 190, 255), ("July", 250, 235))),
            rules((75, 120, 180, 240, 300), range(180, 301, 20)),
        ],
        numbered("1.", "2.", "3."),
        numbered("2.1", "2.2", "2.2.1"),
    ],
    ids=["framed columns", "index", "chart", "bar chart", "list", "headings"],
)
def test_what_only_lines_up_is_no_table(page):
    assert "|" not in pdf(page).markdown


@seeded(60)
def test_no_word_is_lost_or_doubled(chance):
    heights = [chance.choices(range(4), k=3) for _ in range(chance.randint(1, 7))]
    order, padding = chance.choice(["rows", "columns", "upwards", "shuffled"]), chance.choice([0, 6])
    is_ruled, is_centred = chance.choices([True, False], k=2)
    rows = [
        ["\n".join(f"w{y}{x}{n}" for n in range(count)) for x, count in enumerate(row)] for y, row in enumerate(heights)
    ]
    page = drawn(rows, order=order, is_ruled=is_ruled, is_centred=is_centred, padding=padding)
    words = pdf([text("Title", y=100), *page]).markdown.split()
    assert sorted(w for w in words if w[0] == "w") == sorted(" ".join(map(" ".join, rows)).split())


@pytest.mark.parametrize("seed", range(4))
def test_scattered_words_rules_and_links_lose_nothing(seed):
    chance = random.Random(seed)
    for _ in range(40):
        places = [(x, y) for y in range(200, 200 + 13 * chance.randint(1, 12), 13) for x in range(72, 400, 70)]
        places = chance.sample(places, chance.randint(1, len(places)))
        places.sort(key=chance.choice([lambda place: place, lambda place: place[::-1], lambda place: 0]))
        page = [
            text(f"w{n}w", x, y + chance.choice([0, 0, 0, 3]), chance.choice([10, 10, 10, 7]))
            for n, (x, y) in enumerate(places)
        ]
        for _ in range(chance.randint(0, 3)):
            xs, ys = chance.sample(range(68, 450, 70), 4), chance.sample(range(190, 360, 13), 4)
            page += [rules(sorted(xs), sorted(ys)), link("https://example.com/", *chance.choice(places), 90)]
        document = pdf(page, page[: len(page) // 2])
        assert set(re.findall(r"w\d+w", document.markdown)) == {f"w{n}w" for n in range(len(places))}


@pytest.mark.parametrize("seed", range(3))
def test_ragged_tables_of_figures_lose_and_double_nothing(seed):
    chance = random.Random(seed)
    for _ in range(40):
        page, words, y = [], [], 200
        for _ in range(chance.randint(3, 14)):
            y += chance.choice([5, 12, 12, 12, 14, 26])
            is_text = chance.random() < 0.3
            for x in range(72, 400, 80):
                if chance.random() < 0.8:
                    number = 1000 + len(words)
                    words.append(f"Word{number}" if is_text or x == 72 else f"{number}.5")
                    page.append(text(words[-1], x + chance.choice([0, 0, 0, 8, 20]), y))
            if chance.random() < 0.2:
                page.append(rules(sorted(chance.sample(range(68, 480, 80), 3)), (y + 3, y + chance.choice([3, 40]))))
        found = re.findall(r"Word\d+|\d+\.5", pdf([text("Title", y=100), *page]).markdown)
        assert set(found) == set(words)
        assert "0.5 w" in "".join(page) or len(found) == len(words)  # A ruled cell that spans rows is repeated.
