import datetime
import io
import re
import struct
import zipfile
from decimal import Decimal

import pptx
import pytest
import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.util import Cm

from tests.convert.seeded import seeded
from tests.convert.test_formats import SAVED, download, read, refusal
from tests.mcp_client import connect, fenced, text_of
from websum.convert import convert
from websum.convert.office.numbers import shown, unrounded
from websum.convert.office.package import Package
from websum.core.document import Metadata
from websum.core.errors import ConversionError

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


COMPATIBILITY = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DIAGRAM = (
    '<dataModel xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><ptLst><pt modelId="0"/>'
    + "".join(
        f'<pt modelId="{name}"><t><a:p><a:r><a:t>{name}</a:t></a:r></a:p></t></pt>' for name in ("Sail", "Rig", "Plan")
    )
    + '</ptLst><cxnLst><cxn srcId="0" destId="Sail" srcOrd="1"/><cxn srcId="0" destId="Plan" srcOrd="0"/>'
    '<cxn srcId="Plan" destId="Rig" srcOrd="0"/></cxnLst></dataModel>'
)
STEPS = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
    '<w:lvlText w:val="%1."/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
)


def with_parts(body, parts):
    return zipped(Package(body, 1 << 20).parts | parts)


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


def test_legal_numbering_and_a_list_style_give_the_numbers_that_word_shows():
    levels = (
        '<w:lvl w:ilvl="0"><w:start w:val="2"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="Article %1"/></w:lvl>'
        '<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="decimalZero"/><w:isLgl/>'
        '<w:lvlText w:val="%1.%2"/></w:lvl>'
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0"><w:styleLink w:val="Law"/>{levels}</w:abstractNum>'
        '<w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="Law"/></w:abstractNum>'
    ) + "".join(f'<w:num w:numId="{n + 1}"><w:abstractNumId w:val="{n}"/></w:num>' for n in (0, 1))
    body = docx(*(paragraph("A", numbered=place) for place in [(1, 0), (1, 1), (2, 1)]), numbering=numbering)
    assert paragraphs(body) == ["Article II A", "2.01 A", "2.02 A"]


def test_a_paragraph_that_its_style_hides_is_left_out():
    styles = '<w:style w:type="paragraph" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>'
    hidden = paragraph("<w:r><w:t>Unseen</w:t></w:r>" + run("Shown", '<w:vanish w:val="0"/>'), "Aside")
    assert paragraphs(docx(hidden, styles=styles)) == ["Shown"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("m"), "5 μm"),
        (run("\uf0b3", '<w:rFonts w:ascii="Symbol"/>') + run(" 5"), "≥ 5"),
        (run("40", "<w:dstrike/>") + run(" 30"), "~~40~~ 30"),
        ("<m:oMath><m:acc><m:e><m:r><m:t>x</m:t></m:r></m:e></m:acc></m:oMath>", "$x\u0302$"),
    ],
)
def test_a_symbol_a_double_stroke_and_an_accent_keep_their_meaning(content, expected):
    assert paragraphs(docx(paragraph(content))) == [expected]


@pytest.mark.parametrize("ending", ["docx", "pdf", "epub"])
def test_a_report_that_libreoffice_saved_keeps_its_exponent_link_and_table(ending):
    markdown = read((SAVED / f"report.{ending}").read_bytes()).markdown
    assert markdown.replace("10^6", "10<sup>6</sup>").startswith(
        "# Harbour report\n\nThe pump lasts 10<sup>6</sup> cycles, as [its maker](https://example.com/pump) says."
    )
    assert "| Tern | 3 | 0 |\n| Auk | 4 | 1 |" in markdown
    if ending != "epub":  # LibreOffice writes a book's lists and code as plain paragraphs.
        assert "2. Start the pump" in markdown and "```\nif low:\n    pump(3)\n```" in markdown


def test_cells_stay_under_their_columns():
    def row(*cells, properties=""):
        own = (f"<w:tc><w:tcPr>{settings}</w:tcPr>{paragraph(text)}</w:tc>" for text, settings in cells)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(own)}</w:tr>"

    table = (
        row(("Plan", '<w:vMerge w:val="restart"/>'), ("Depth", '<w:gridSpan w:val="2"/>'))
        + row(("", "<w:vMerge/>"), ("Min", ""), ("Max", ""))
        + row(("5", ""), ("9", ""), properties='<w:gridBefore w:val="1"/>')
    )
    rows = [line.split("|")[1:4] for line in paragraphs(docx(f"<w:tbl>{table}</w:tbl>"))[0].split("\n")]
    under_depth = " ".join(cells[1] for cells in rows).split()
    assert [word for word in under_depth if word.isalnum()] == ["Depth", "Min", "5"]


def test_a_tracked_move_and_a_text_box_do_not_shift_the_numbers_of_a_list():
    moved = paragraph(f"<w:moveFrom>{run('Log')}</w:moveFrom>", numbered=(1, 0))
    moved = moved.replace("</w:pPr>", "<w:rPr><w:moveFrom/></w:rPr></w:pPr>")
    box = f"<w:txbxContent>{paragraph('Aside', numbered=(1, 0))}</w:txbxContent>"
    twice = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    boxed = paragraph(f"<w:r><mc:AlternateContent {COMPATIBILITY}>{twice}</mc:AlternateContent></w:r>")
    steps = [paragraph(text, numbered=(1, 0)) for text in ("Open", "Start", f"<w:moveTo>{run('Log')}</w:moveTo>")]
    markdown = read(docx(steps[0], moved, steps[1], boxed, steps[2], numbering=STEPS)).markdown
    assert re.findall(r"\d\. \w+", markdown) == ["1. Open", "2. Start", "1. Aside", "3. Log"]


@pytest.mark.parametrize("line_break", ["<w:cr/>", '<w:br w:type="page"/>', '<w:br w:type="column"/>', "<w:ptab/>"])
def test_a_break_parts_numbers(line_break):
    assert read(docx(paragraph(f"{run('12')}<w:r>{line_break}</w:r>{run('34')}"))).markdown.split() == ["12", "34"]


def test_a_link_loses_the_switches_of_its_field():
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{at}"/></w:r>' for at in ("begin", "separate", "end"))
    pieces = (' HYPERLINK "https://example', r'.com/a" \l "top" \t "_blank"')
    code = "".join(f"<w:r><w:instrText>{piece}</w:instrText></w:r>" for piece in pieces)
    simple = f"""<w:fldSimple w:instr='HYPERLINK "https://example.com/b" \\o "Tip"'>{run("B")}</w:fldSimple>"""
    body = docx(paragraph(begin + code + separate + run("A") + end), paragraph(simple))
    assert paragraphs(body) == ["[A](https://example.com/a#top)", "[B](https://example.com/b)"]


def test_a_binomial_is_no_fraction():
    parts = "<m:num><m:r><m:t>n</m:t></m:r></m:num><m:den><m:r><m:t>k</m:t></m:r></m:den>"
    stack = f'<m:f><m:fPr><m:type m:val="noBar"/></m:fPr>{parts}</m:f>'
    body = docx(*(paragraph(f"<m:oMath>{maths}</m:oMath>") for maths in (f"<m:d><m:e>{stack}</m:e></m:d>", stack)))
    assert paragraphs(body) == [r"$\binom{n}{k}$", r"${n \atop k}$"]


def test_monospaced_lines_keep_their_indentation():
    first, second, third = (paragraph(run(text, '<w:rFonts w:ascii="Consolas"/>')) for text in ("a:", "  b: 1", "c"))
    third = third.replace("<w:pPr>", '<w:pPr><w:ind w:left="480"/>')
    markdown = read(docx(paragraph("Write:"), first, second, "<w:p/>", third, paragraph("Or"), first)).markdown
    assert re.sub(" +\n", "\n", markdown).strip() == "Write:\n\n```\na:\n  b: 1\n\n    c\n```\n\nOr\n\na:"


def test_a_number_in_a_header_stays_unless_it_counts_pages():
    counted = paragraph(f'<w:fldSimple w:instr="PAGE">{run("2")}</w:fldSimple>')
    assert paragraphs(docx(paragraph("Code:"), header=paragraph("4821") + counted)) == ["Code:", "4821"]


def test_a_header_keeps_a_hyphen_that_does_not_break():
    code = paragraph(f"{run('12')}<w:r><w:noBreakHyphen/></w:r>{run('34')}")
    assert paragraphs(docx(paragraph("Code:"), header=code)) == ["Code:", "12-34"]


def test_smartart_and_charts_are_read_in_word():
    drawings = (f'<relIds xmlns:r="{RELATION}" r:dm="a"/>', f'<chart xmlns:r="{RELATION}" r:id="b"/>')
    content = "".join(f"<w:r><w:drawing><graphicData>{drawing}</graphicData></w:drawing></w:r>" for drawing in drawings)
    links = (("a", "diagramData"), ("b", "chart"))
    relations = "".join(f'<Relationship Id="{i}" Type="{RELATION}/{kind}" Target="{i}.xml"/>' for i, kind in links)
    chart = next(part for path, part in Package(talk(), 1 << 20).parts.items() if re.search(r"chart\d+.xml$", path))
    parts = {"word/_rels/document.xml.rels": f"<Relationships>{relations}</Relationships>"}
    body = with_parts(docx(paragraph(run("See:") + content)), parts | {"word/a.xml": DIAGRAM, "word/b.xml": chart})
    assert paragraphs(body)[:3] == ["See:", "- Plan\n  - Rig\n- Sail", "Chart:"]
    assert paragraphs(body)[3].endswith("| June | 2.5 |")


def test_a_slide_has_its_smartart_once_its_dates_and_its_code():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    frame = slide.shapes.add_table(1, 1, 0, 0, Cm(9), Cm(2)).element.find(".//{*}graphicData")
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "application/xml", slide.part.package, DIAGRAM.encode())
    name = slide.part.relate_to(part, f"{RELATION}/diagramData")
    frame.set("uri", "diagram")
    frame[:] = [frame.makeelement("relIds", {f"{{{RELATION}}}dm": name})]
    data = CategoryChartData(number_format="0%")
    data.categories = [datetime.date(2031, 3, 1)]
    data.add_series("Full", (0.255,))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, Cm(3), Cm(9), Cm(5), data)
    code = slide.shapes.add_textbox(0, Cm(9), Cm(9), Cm(2)).text_frame
    code.text = "if low:\n    pump()"
    for line in code.paragraphs:
        line.runs[0].font.name = "Courier New"
    deck.save(buffer := io.BytesIO())
    _, diagram, _, chart, listing = paragraphs(buffer.getvalue())
    assert (diagram, listing) == ("- Plan\n  - Rig\n- Sail", "```\nif low:\n    pump()\n```")
    assert chart.endswith("| 2031-03-01 | 25.5% |")


def test_slides_keep_a_raised_title_a_symbol_and_their_footer_once():
    deck = pptx.Presentation()
    for _ in range(2):
        slide = deck.slides.add_slide(layout := deck.slide_layouts[1])
        slide.shapes.clone_placeholder(next(shape for shape in layout.placeholders if "Footer" in shape.name))
        for shape, text in zip(slide.placeholders, ("10", "5 \uf06dm", "Prices exclude VAT"), strict=True):
            shape.text = text
        (raised := slide.shapes.title.text_frame.paragraphs[0].add_run()).text = "6"
        raised.font._element.set("baseline", "30000")
        font = slide.placeholders[1].text_frame.paragraphs[0].runs[0].font._element
        font.append(font.makeelement("sym", typeface="Symbol"))
    deck.save(buffer := io.BytesIO())
    assert paragraphs(buffer.getvalue()) == [
        *("## Slide 1: 10<sup>6</sup>", "- 5 μm", "Prices exclude VAT", "## Slide 2: 10<sup>6</sup>", "- 5 μm"),
    ]


def test_a_placeholder_stands_where_its_layout_or_master_puts_it_and_merged_cells_span():
    deck = pptx.Presentation()
    for layout in (0, 1):  # The first layout places its text itself, and the second leaves that to the master.
        slide = deck.slides.add_slide(deck.slide_layouts[layout])
        slide.placeholders[1].text = "Middle"
        for text, top in (("Bottom", 17), ("Top", 1)):
            slide.shapes.add_textbox(0, Cm(top), Cm(3), Cm(1)).text = text
    table = slide.shapes.add_table(2, 3, 0, Cm(18), Cm(9), Cm(2)).table
    table.cell(1, 0).merge(table.cell(1, 1))
    for cell, text in zip(table.iter_cells(), ("A", "B", "C", "Wide", "", "9"), strict=True):
        cell.text = text
    deck.save(buffer := io.BytesIO())
    markdown = read(buffer.getvalue()).markdown
    assert re.findall("Top|Middle|Bottom", markdown) == ["Top", "Middle", "Bottom"] * 2
    assert [cell.strip() for cell in markdown.split("\n")[-1].split("|")[1::2]] == ["Wide", "9"]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("arabicPeriod", "2. Rig"),
        ("alphaLcParenR", "- b. Rig"),
        ("alphaUcPeriod", "- B. Rig"),
        ("romanUcPeriod", "- II. Rig"),
    ],
)
def test_a_list_on_a_slide_counts_as_it_is_shown(scheme, expected):
    deck = pptx.Presentation()
    (box := deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, Cm(3), Cm(1))).text = "Rig"
    settings = box.text_frame.paragraphs[0]._p.get_or_add_pPr()
    settings.append(settings.makeelement("buAutoNum", type=scheme, startAt="2"))
    deck.save(buffer := io.BytesIO())
    assert paragraphs(buffer.getvalue())[1:] == [expected]


def test_slides_that_libreoffice_saved_read_the_same():
    saved = read((SAVED / "talk.pptx").read_bytes()).markdown
    assert saved.replace("Chart: North", "Chart:") == read(talk()).markdown  # LibreOffice gives the chart a title.


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_workbook_that_libreoffice_saved_reads_as_its_user_sees_it(ending):
    _, values, *rest = paragraphs((SAVED / f"fees.{ending}").read_bytes())
    assert [line.split(" | ")[1][:-2] for line in values.split("\n")[2:]] == [
        *("$1234.567", "12.50 €", "($40)", "3.25 kg", "12 m2", "1234.567K", "1234567", "15.525%", "02134"),
        *("012-34-5678", "1.10", "0.00000012", "123456789012345", "2031-03-01", "2031-03-01 06:30"),
        *("10<sup>6</sup> cycles", "#DIV/0!", "6", "[Pumps](https://example.com/pump)"),
    ]
    assert rest == [
        "| Quay | Boat |\n|---|---|\n| North | Tern |\n| North | Auk |",
        *("Note on B2: Doubles in June.", "## Old (hidden)", "Withdrawn"),
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (-5, "0.0;[Red]0.0", "-5.0"),
        (-5, '"£"0', "-£5"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_);_(@_)', "0"),
        (1, '"Yes";;"No"', "Yes"),
        (7, ";;;", "7"),
        (7, '@" boats"', "7 boats"),
        (-5, "[<0]-0;0", "-5"),
        (12, '0"%"', "12%"),
        (1234567, "#,##0,", "1234567"),
        (5550100, "[<=9999999]###-####;(###) ###-####", "555-0100"),
        (2025550100, "[<=9999999]###-####;(###) ###-####", "(202) 555-0100"),
        (1.5, '# ?/?" in"', "1.5 in"),
        (2.5, 'General" t"', "2.5 t"),
        (1234567890123456.0, "", "1234567890123456"),
        (datetime.timedelta(hours=30, seconds=1.5), "", "30:00:01.5"),
    ],
)
def test_a_number_format_adds_meaning_and_takes_none(value, number_format, expected):
    assert shown(value, number_format) == expected


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("1.234,57 €", 1234.567, "1234.567 €"),
        ("1.234,50 €", 1234.5, "1234.50 €"),
        ("1,235 kg", 1234.6, "1234.6 kg"),
        ("1,234", 1.234, "1.234"),
        ("1.2 M", 1234567, "1.234567 M"),
        ("1.00 kg", 0.9999, "0.9999 kg"),
        ("3", -3, "-3"),
        ("###", 12.5, "12.5"),
        ("10", 9.99, "9.99"),
        ("1.0", 10, "10"),
    ],
)
def test_a_shown_number_gets_its_digits_back(text, value, expected):
    assert unrounded(text, value, False) == expected


@seeded(300)
def test_no_number_format_fails_or_rounds(chance):
    bound = 10 ** chance.randint(0, 13)
    value, number_format = Decimal(chance.randint(-bound, bound)).scaleb(-4), chance.text('0#?,."\\;[]$€ kE+/_*<=@', 12)
    assert isinstance(shown(float(value), number_format), str)
    assert Decimal(shown(float(value), '"€"#,##0.0').replace("€", "")) == value


@pytest.mark.parametrize(("pattern", "replacement"), [(rb' r="\w+"', b""), (rb"><(?=[vf])", b">\n  <")])
def test_cells_without_names_or_with_indentation_keep_their_formats(pattern, replacement):
    def fill(workbook, sheet):
        sheet.write_row("A1", ["Share", "Rest"])
        sheet.write_row("A2", [0.155, "=1-A2"], workbook.add_format({"num_format": "0%"}))

    body, path = xlsx(fill), "xl/worksheets/sheet1.xml"
    source = re.sub(pattern, replacement, Package(body, 1 << 20).parts[path])
    assert read(with_parts(body, {path: source})).markdown.endswith("| 15.5% | =1-A2 |")


def test_a_link_in_a_cell_keeps_its_fragment():
    body = xlsx(lambda _, sheet: sheet.write_url("A1", "https://example.com/a#fees", string="Fees"))
    assert read(body).markdown.endswith("[Fees](https://example.com/a#fees)")


def test_a_formula_without_a_result_is_shown_as_the_formula():
    body = xlsx(lambda _, sheet: sheet.write_row(0, 0, [3, "=A1-3", "=A1+1"]))
    assert "| 3 | =A1-3 | =A1+1 |" in read(body).markdown
    workbook = Package(body, 1 << 20).parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    assert "| 3 | 0 | 0 |" in read(with_parts(body, {"xl/workbook.xml": workbook})).markdown


@pytest.mark.parametrize(
    ("stand_in", "count", "expected"),
    [
        (b"\3\0\0\0\0\0\xff\xff\0\0", 2, ["=1/0", "=2\\*3"]),
        (b"\0\0\0\0\0\0\0\0\2\0", 2, ["=1/0", "=2\\*3"]),
        (b"\0\0\0\0\0\0\0\0\0\0", 2, ["0", "0"]),
        (b"\3\0\0\0\0\0\xff\xff\0\0", 1, ["", "6"]),
    ],
    ids=["empty", "0, to be calculated", "a true 0", "a true empty text"],
)
def test_an_xls_formula_without_a_result_is_shown_as_the_formula(stand_in, count, expected):
    formula = rb"(?s)(\x06\0.\0[\x11\x12]\0\x01\0..).{10}"  # The result and flags of the records for B18 and B19.
    body = re.sub(formula, lambda found: found[1] + stand_in, (SAVED / "fees.xls").read_bytes(), count=count)
    assert re.findall(r"(?:Broken|Sum) \| (.*) \|", read(body).markdown) == expected


@pytest.mark.parametrize(
    ("rows", "headers"),
    [
        ([["Sales", 2030, 2031], ["Fish", 1, 2], [], ["Crew", 2030, 2031], ["Deck", 3, 4]], ["Sales", "Crew"]),
        ([["Boat", "Built"], ["Tern", 1990], [], ["Auk", 2001], ["Gull", 2003]], ["Boat"]),
        ([["Boat", "Port"], ["Tern", "Hull"], [], ["Auk", "Oban"], ["Gull", "Ayr"]], ["Boat"]),
        ([["Boat", "Port"], ["Tern", "Hull"], [], ["Part", "Use", "Shed"], ["Horn", "Fog", "East"]], ["Boat", "Part"]),
        ([["Boat", "Fee"], ["Tern", 1, None, "Part", "Count"], ["Auk", 2, None, "Horn", 3]], ["Boat", "Part"]),
        (
            [["Boat", "May", None, "June", "July"], ["Tern", 1, None, 2, 3], ["Auk", 4, None, 5, 6], ["Gull", 7]],
            ["Boat"],
        ),
    ],
    ids=["years", "space", "space in text", "other columns", "side by side", "spacer column"],
)
def test_only_a_second_table_gets_a_header_of_its_own(rows, headers):
    assert re.findall(r"(?m)^\| (\w+) .*\n\|---", read(rows_xlsx(*rows)).markdown) == headers


def ods(rows):
    content = f"<d><body><spreadsheet><table name='Fees'>{rows}</table></spreadsheet></body></d>"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", content)
    return buffer.getvalue()


def test_repeated_cells_of_an_ods_file_are_written_out_within_the_limit():
    def row(down, across, content):
        cell = f"<table-cell number-columns-repeated='{across}'>{content}</table-cell>"
        return f"<table-row number-rows-repeated='{down}'>{cell}</table-row>"

    assert read(ods(row(3, 2, "<p>a</p>") + row(1_000_000, 16_000, ""))).markdown.count("| a | a |") == 3
    assert refusal(ods(row(1_000_000, 16_000, "<p>a</p>"))).code == "too_large"


def test_a_date_that_no_calendar_has_stays_as_it_is_shown():
    cell = "<table-cell value-type='date' date-value='0000-00-00'><p>00.00.0000</p></table-cell>"
    assert read(ods(f"<table-row>{cell}</table-row>")).markdown.endswith("00.00.0000")


def test_a_fault_of_the_converter_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("websum.convert.office.sheets._stacked", None)
    with pytest.raises(TypeError):
        read(rows_xlsx(["a", 1]))
    assert refusal((SAVED / "fees.xls").read_bytes()[:-600] + "Workbook".encode("utf-16-le")).code == "convert_failed"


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


@seeded(25)
def test_every_cell_appears_once_and_in_order(chance):
    shape = [chance.some([None, "w", 7], 4) for _ in range(chance.randint(0, 8))]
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


def test_a_book_keeps_what_its_stylesheet_raises_or_lowers():
    css = '@charset "utf-8"; span.Mark-1 {vertical-align: super} /* Low. */ .other, .low {vertical-align:sub}'
    chapter = '<p>10<span class="Mark-1">6</span> litres of H<span class="small low">2</span>O</p>'
    assert read(epub({"one": chapter}, **{"b/a.css": css})).markdown == "10<sup>6</sup> litres of H<sub>2</sub>O"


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


def test_a_broken_table_of_contents_does_not_cost_the_book():
    assert read(epub({"a": "<p>Low."}, **{"b/toc.ncx": "<ncx>Weir & mill</ncx>"})).markdown == "Low."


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
    with pytest.raises(ConversionError, match="damaged"):
        Package(body, 1000)


def test_an_entity_does_not_read_a_local_file(tmp_path):
    (tmp_path / "private").write_text("local text")
    prologue = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    contents = '<ncx><navPoint><navLabel>Weir &e;</navLabel><content src="text/a%20.xhtml"/></navPoint></ncx>'
    markdown = read(epub({"a": "<p>Low."}, **{"b/toc.ncx": prologue + contents})).markdown
    assert markdown.startswith("# Weir") and "local text" not in markdown


WHOLE_FILES = [docx(paragraph("Weir")), rows_xlsx(["a", 1]), epub({"a": "<p>Weir"}), (SAVED / "talk.pptx").read_bytes()]


@seeded(40)
def test_a_damaged_file_gives_a_document_or_a_clear_error(chance):
    at = chance.randint(0, len(body := chance.choice(WHOLE_FILES)))
    try:
        assert read(body[:at] + chance.randbytes(chance.randint(0, 4)) + body[at + chance.randint(0, 4) :]).blocks
    except ConversionError as error:
        assert error.hint


async def test_a_slide_can_be_asked_for_by_its_number(site, make_settings):
    url = site.add("/talk", talk(), "application/octet-stream")
    async with connect(make_settings()) as client:
        reply = text_of(await client.call_tool("fetch_url", {"url": f"{url}#page=2"}))
    assert "| Yawl | 95 |" in fenced(reply)
