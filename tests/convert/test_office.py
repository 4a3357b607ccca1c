import datetime
import io
import struct
import zipfile

import pptx
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from tests.convert.test_formats import download, read, refusal
from tests.mcp_client import connect, fenced, text_of
from websum.convert import convert
from websum.convert.office.package import Package
from websum.core.document import Metadata
from websum.core.errors import ConversionError

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def paragraphs(body, **view):
    return read(body, **view).markdown.strip().split("\n\n")


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, style="", numbered=None):
    properties = f'<w:pStyle w:val="{style}"/>' if style else ""
    if numbered:
        properties += '<w:numPr><w:numId w:val="{}"/><w:ilvl w:val="{}"/></w:numPr>'.format(*numbered)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def docx(*body, **others):
    roots = {"document": f"<w:body>{''.join(body)}</w:body>"} | others
    return zipped({f"word/{name}.xml": f"<w:{name} {NAMESPACES}>{xml}</w:{name}>" for name, xml in roots.items()})


def xlsx(fill):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        fill(workbook, workbook.add_worksheet("Fees"))
    return buffer.getvalue()


def rows_xlsx(*rows):
    return xlsx(lambda _, sheet: [sheet.write_row(number, 0, row) for number, row in enumerate(rows)])


def epub(chapters, **others):
    items = "".join(f'<item id="{name}" href="text/{name}%20.xhtml"/>' for name in sorted(chapters))
    spine = "".join(f'<itemref idref="{name}"/>' for name in chapters)
    manifest = (
        '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata>'
        "<dc:title>Weirs</dc:title><dc:creator>user_a</dc:creator><dc:language>en</dc:language></metadata>"
        f'<manifest>{items}<item id="toc" href="toc.ncx" media-type="application/x-dtbncx+xml"/></manifest>'
        f"<spine>{spine}</spine></package>"
    )
    opening = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>'
    pages = {f"b/text/{name} .xhtml": opening + body for name, body in chapters.items()}
    container = '<container><rootfile full-path="b/book.opf"/></container>'
    return zipped({"META-INF/container.xml": container, "b/book.opf": manifest} | pages | others)


def talk():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, points = "Ramp <repair>", slide.placeholders[1].text_frame
    points.text = "Closed\nSix weeks"
    points.paragraphs[1].level = 1
    points.paragraphs[0].runs[0].hyperlink.address = "https://example.com/ramp"
    slide.notes_slide.notes_text_frame.text = "Mention the crane."
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("North", (1, 2.5))
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, Cm(9), Cm(9), Cm(5), data)
    table = shapes.add_table(2, 2, 0, Cm(5), Cm(9), Cm(2)).table
    for cell, text in zip(table.iter_cells(), ("Boat", "Fee", "Yawl", "95"), strict=True):
        cell.text = text
    shapes.add_group_shape().shapes.add_textbox(0, Cm(1), Cm(3), Cm(1)).text = "Added last, shown first"
    deck.slides[1].element.set("show", "0")
    deck.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_word_document_has_its_headings_tables_notes_and_comments():
    styles = (
        '<w:style w:type="paragraph" w:styleId="Kop"><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>'
        '<w:style w:type="paragraph" w:styleId="Own"><w:basedOn w:val="Kop"/></w:style>'
    )
    marks = '<w:r><w:footnoteReference w:id="2"/></w:r><w:r><w:commentReference w:id="0"/></w:r>'
    rows = (("Boat", "Fee"), ("Yawl", "95"))
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(text)}</w:tc>' for text in row)}</w:tr>" for row in rows)
    body = docx(
        paragraph("Harbour", "Own"),
        paragraph(run("It shuts.") + marks),
        f"<w:tbl>{table}</w:tbl>",
        styles=styles,
        footnotes=f'<w:footnote w:id="2">{paragraph("In March.")}</w:footnote>',
        comments=f'<w:comment w:id="0">{paragraph("Check this.")}</w:comment>',
        header=paragraph("Harbour board") + paragraph("Page 1 of 3"),
    )
    heading, text, shown_table, note, comment, header = paragraphs(body)
    assert (heading, note, header) == ("# Harbour", "[^1]: In March.", "Harbour board")
    assert text.startswith("It shuts.[^1]") and "Check this." in comment
    assert shown_table == "| Boat | Fee |\n|---|---|\n| Yawl | 95 |"
    assert read(body).metadata.title == "Harbour" and paragraphs(body, format="text")[0] == "Harbour"


def test_a_word_document_reads_as_word_shows_it():
    fraction = "<m:f><m:num><m:r><m:t>h</m:t></m:r></m:num><m:den><m:r><m:t>L</m:t></m:r></m:den></m:f>"
    content = (
        run("Table ")
        + f'<w:fldSimple w:instr="SEQ Table">{run("4")}</w:fldSimple>'
        + run(" unseen", "<w:vanish/>")
        + "<w:del><w:r><w:delText> was</w:delText></w:r></w:del>"
        + f"<w:ins>{run(' is ')}</w:ins><m:oMath>{fraction}</m:oMath>"
    )
    assert paragraphs(docx(paragraph(content))) == [r"Table 4 is $\frac{h}{L}$"]


def test_clauses_keep_the_numbers_that_word_gives_them():
    forms = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(forms)
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    places = [(1, 0), (1, 1), (1, 2), (1, 2), None, (1, 0), (1, 1), (2, 0)]
    body = docx(*(paragraph("A", numbered=place) for place in places), numbering=numbering)
    assert paragraphs(body) == ["1. A", "1.1 A", "(i) A", "(ii) A", "A", "2. A", "2.1 A", "7. A"]


def test_a_workbook_has_a_table_for_each_sheet_with_values_as_they_are_meant():
    def fill(workbook, sheet):
        share, code, day = (workbook.add_format({"num_format": form}) for form in ("0%", "00000", "d mmm"))
        sheet.write("B2", "Fees *2031*")
        sheet.write_row("B4", ["Quay", "Boat", "Fee", "Due"])
        sheet.merge_range("B5:B6", "North")
        sheet.write_url("C5", "https://example.com/yawl", string="Yawl")
        sheet.write("D5", 0.155, share)
        sheet.write("E5", datetime.date(2031, 3, 1), day)
        sheet.write_row("C6", ["Ketch | big\nand old", 0.1 + 0.2])
        sheet.write("E6", 501, code)
        sheet.write_formula("B8", "=1/0", value="#DIV/0!")
        sheet.write_formula("C8", "=2*3", value=6)
        sheet.write_comment("D5", "Doubles in June.")
        for name in ("hide", "very_hidden"):
            other = workbook.add_worksheet(name)
            other.write("A1", f"Under {name}")
            getattr(other, name)()
        workbook.add_worksheet("Blank")

    assert read(xlsx(fill)).markdown.split("\n") == [
        *("## Fees", "", r"Fees \*2031\*", ""),
        "| Quay | Boat | Fee | Due |",
        "|---|---|---|---|",
        "| North | [Yawl](https://example.com/yawl) | 15.5% | 2031-03-01 |",
        r"| North | Ketch \| big<br>and old | 0.3 | 00501 |",
        "| #DIV/0! | 6 |  |  |",
        *("", "Note on D5: Doubles in June.", "", "## hide (hidden)", "", "Under hide"),
    ]


def test_two_tables_on_a_sheet_each_have_their_header_and_a_long_one_repeats_it():
    document = read(rows_xlsx(["Part", "Count"], ["Winch", 3], [], ["Boat", "Fee"], *[["Yawl", 95]] * 300))
    assert document.span(2, 2).text == "| Part | Count |\n|---|---|\n| Winch | 3 |"
    assert document.span(5, 5).text.startswith("| Boat | Fee |\n|---|---|\n| Yawl | 95 |")


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([None, "w", 7]), max_size=4), max_size=8))
def test_every_cell_appears_once_and_in_order(shape):
    rows = [[cell and f"{cell}{y}x{x}x" for x, cell in enumerate(row)] for y, row in enumerate([["w"], *shape])]
    words = read(rows_xlsx(*rows)).markdown.split()
    assert [word for word in words if word.endswith("x")] == [cell for row in rows for cell in row if cell]


def test_slides_have_their_titles_lists_tables_charts_and_notes():
    assert paragraphs(talk()) == [
        r"## Slide 1: Ramp \<repair>",
        "- [Closed](https://example.com/ramp)\n  - Six weeks",
        *("Notes:", "Mention the crane.", "## Slide 2 (hidden)", "Added last, shown first"),
        "| Boat | Fee |\n|---|---|\n| Yawl | 95 |",
        *("Chart:", "| | North |\n|---|---|\n| May | 1 |\n| June | 2.5 |"),
    ]


def test_a_book_is_read_in_the_order_of_its_spine_with_titles_and_notes():
    contents = (
        '<ncx><navPoint><navLabel><text>The weir</text></navLabel><content src="text/z%20.xhtml#top"/></navPoint></ncx>'
    )
    chapters = {
        "z": '<p class="big">The Weir</p><p id="n">It is old.<sup><a href="notes%20.xhtml#n">1</a></sup></p>',
        "a": '<h1>The mill</h1><p><a id="x"/>See <a href="z%20.xhtml">the weir</a>.<img src="a.png" alt="Wheel"/></p>',
        "notes": '<ol><li id="n">Built of oak.</li></ol>',
    }
    body = epub(chapters, **{"b/toc.ncx": contents})
    assert paragraphs(body) == [
        *("# The Weir", "It is old.[^1]", "# The mill", "See the weir.[image: Wheel]", "[^1]: Built of oak."),
    ]
    assert read(body).metadata == Metadata("Weirs", "user_a", language="en")


LOCKED = {"META-INF/encryption.xml": '<encryption><CipherReference URI="b/text/a%20.xhtml"/></encryption>'}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (epub({"a": "<p>Weir"}, **LOCKED), "file_locked"),
        (epub({}), "file_damaged"),
        (docx("<w:p>"), "file_damaged"),
        (zipped({"xl/workbook.xml": "no"}), "file_damaged"),
        (zipped({"ppt/presentation.xml": ""}), "file_damaged"),
        (docx(), "empty"),
        (rows_xlsx(), "empty"),
        (xlsx(lambda _, sheet: [sheet.write(cell, 1) for cell in ("A1", "XFD1048576")]), "too_large"),
        (rows_xlsx(*[["w" * 30_000] * 20] * 200), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(body, code):
    assert refusal(body).code == code


def test_unpacking_is_bounded_but_pictures_do_not_count():
    with pytest.raises(ConversionError, match="MB of XML"):
        convert(download(docx(paragraph("Weir " * 3000))), most_bytes=1000)
    with pytest.raises(ConversionError, match="MB of text"):
        convert(download(docx(paragraph("Weir " * 1000))), most_bytes=1000)
    assert convert(download(epub({"a": "<p>Weir"}, **{"b/a.png": bytes(100_000)})), most_bytes=1000).blocks


def test_a_part_gives_no_more_than_it_declares():
    body = zipped({"a.xml": bytes(1_000_000)}).replace(struct.pack("<I", 1_000_000), struct.pack("<I", 10))
    with pytest.raises(zipfile.BadZipFile):
        Package(body, 1000)


def test_an_entity_does_not_read_a_local_file(tmp_path):
    (tmp_path / "private").write_text("local text")
    prologue = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    contents = '<ncx><navPoint><navLabel>Weir &e;</navLabel><content src="text/a%20.xhtml"/></navPoint></ncx>'
    markdown = read(epub({"a": "<p>Low."}, **{"b/toc.ncx": prologue + contents})).markdown
    assert markdown.startswith("# Weir") and "local text" not in markdown


@settings(max_examples=40)
@given(st.sampled_from([docx(paragraph("Weir")), rows_xlsx(["a", 1]), epub({"a": "<p>Weir"})]), st.data())
def test_a_damaged_file_gives_a_document_or_a_clear_error(body, data):
    at = data.draw(st.integers(0, len(body)))
    try:
        assert read(body[:at] + data.draw(st.binary(max_size=4)) + body[at + data.draw(st.integers(0, 4)) :]).blocks
    except ConversionError as error:
        assert error.hint


async def test_a_slide_can_be_asked_for_by_its_number(site, make_settings):
    url = site.add("/talk", talk(), "application/octet-stream")
    async with connect(make_settings()) as client:
        reply = text_of(await client.call_tool("fetch_url", {"url": f"{url}#page=2"}))
    assert "| Yawl | 95 |" in fenced(reply)
