"""Never a misquote: whatever the markup, a Markdown parser reads the page's own text back."""

from html import escape
from unittest import mock

from markdown_it import MarkdownIt

from tests.convert.seeded import seeded
from websum.convert.html import convert_html, fragment_to_markdown
from websum.convert.html.plain_lines import PlainLines
from websum.convert.html.styles import Styles, hiding
from websum.core.document import View

URL = "https://example.com/"
PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])

PIECES = [*"ab1 *_`[]()<>&#!\\|~=:;é語", "  ", "&amp;", "<b>", "](", "```", "http://x.y"]
INLINE = ["<b>{}</b>", "<i>{}</i>", "<code>{}</code>", '<a href="/x">{}</a>', "<span>{}</span>", "<del>{}</del>"]
PLACES = ["<p>x{}</p>", "<h2>{}</h2>", "<ul><li>x{}</ul>", "<blockquote>x{}</blockquote>", "<table><tr><th>{}<th>z"]


def squeeze(text):
    return "".join(text.split())


def read_back(markdown):
    children = [child for token in PARSER.parse(markdown) for child in token.children or ()]
    return "".join(child.content for child in children if child.type in ("text", "code_inline"))


@seeded(200)
def test_inline_text_survives(chance):
    place = chance.choice(PLACES)
    parts = [
        (outer, chance.choice(["{}", "{}", *INLINE]), chance.text(PIECES, 8))
        for outer in chance.some(["{}", "{}<br>", *INLINE], 4)
    ]
    html = "".join(outer.format(inner.format(escape(text))) for outer, inner, text in parts)
    expected = "x" * ("x{}" in place) + "".join(text for _, _, text in parts) + "z" * ("<th>" in place)
    assert squeeze(read_back(fragment_to_markdown(place.format(html), URL))) == squeeze(expected)


@seeded(200)
def test_no_line_of_text_becomes_a_block_of_another_kind(chance):
    # A line typed as "1) ..." is meant to read as a list.
    lines = [chance.text(PIECES, 8).replace("1", "a") for _ in range(chance.randint(1, 4))]
    markdown = fragment_to_markdown("<p>" + "<br>".join(map(escape, lines)), URL)
    assert squeeze(read_back(markdown)) == squeeze("".join(lines))


@seeded(200)
def test_code_is_exact_wherever_it_stands(chance):
    lines = chance.some(["", "\tx", "````", *(chance.text(PIECES, 8) for _ in range(3))], 5)
    nest = chance.some(["", "<ul><li>", "<ol start=99><li>step", "<blockquote>", "<dl><dt>t<dd>"], 3)
    code = "\n".join(["first", *(line if line.strip() else "" for line in lines), "last"])
    tokens = PARSER.parse(fragment_to_markdown(f"{''.join(nest)}<pre>{escape(code)}</pre>", URL))
    assert [token.content for token in tokens if token.type == "fence"] == [code + "\n"]


TAGS = [
    *("p", "div", "b", "a", "ul", "ol", "li", "table", "tr", "td", "th", "caption", "thead", "dl", "dt", "dd", "h1"),
    *("h2", "pre", "code", "blockquote", "br", "hr", "sup", "details", "summary", "main", "article", "span", "font"),
]
OPENING = [f"<{tag}{rest}>" for tag in TAGS for rest in ("", " id=x", " href=/y", " rowspan=2 colspan=2")]
SOUP = OPENING + [piece for tag in TAGS for piece in (f"</{tag}>", "WORD")] * 2


@seeded(200)
def test_tag_soup_loses_no_word(chance):
    pieces, form = chance.some(SOUP, 40), chance.choice(["markdown", "text", "html"])
    words = [f"w{number}w" for number, piece in enumerate(pieces) if piece == "WORD"]
    html = "start" + "".join(f" w{number}w " if piece == "WORD" else piece for number, piece in enumerate(pieces))
    page = convert_html(html, URL, View(selector="body", format=form))
    assert [word for word in words if word not in page.text] == []
    assert all(0 <= offset <= len(page.text) for offset in page.anchors.values())
    assert page.text.replace("\n", "").replace("\t", "").isprintable()


@seeded(100)
def test_the_choice_of_content_only_removes_and_never_everything(chance):
    pieces = chance.some(SOUP, 40)
    sentences = (
        f" w{number}w {'and so on. ' * 30}" if piece == "WORD" else piece for number, piece in enumerate(pieces)
    )
    html = "start " + "".join(sentences)
    chosen, whole = (convert_html(html, URL, View(selector, format="text")).text.split() for selector in ("", "body"))
    assert chosen
    assert {word for word in chosen if word[0] == "w"} <= set(whole)


@seeded(200)
def test_any_stylesheet_hides_only_what_it_names(chance):
    css = chance.text([*"{};:,.#>@*/() \\-1", ".a", "p", "display:none", "@media x", "/*", "left:-"], 20)
    assert hiding(css) in ("", "all")
    assert all(".a" in selector for found in Styles(css).hiding_selectors({".a"}).values() for selector in found)
    assert "seen" in fragment_to_markdown(f"<style>{css}</style><p class=a>maybe</p><div>seen</div>", URL)


PLAIN_PIECES = [
    *("word", "snake_case", "é語", "1.", "-", "#", "+", "=", "|", ":", "!", "(", ")", ".", ",", " ", " ", " ", "&amp;"),
    *("<b>bold</b>", "<em>so it is</em>", "<code>a_b()</code>", '<a href="/x?a=1&amp;b=(2)">a link</a>', "&nbsp;"),
    '<a class="line-through" href="/old">old</a>',
]
PLAIN_PLACES = ["<p>{}</p>", "<h2>{}</h2>", "<ul><li>{}</li><li>z</li></ul>", "<table><tr><th>h<th>i<tr><td>{}<td>z"]


@seeded(300)
def test_the_short_cut_for_plain_lines_writes_what_the_tree_would(chance):
    html = chance.choice(PLAIN_PLACES).format(chance.text(PLAIN_PIECES, 7))
    quick_way = fragment_to_markdown(html, URL)
    with mock.patch.object(PlainLines, "_inside", lambda *_: ""):
        assert quick_way == fragment_to_markdown(html, URL)
