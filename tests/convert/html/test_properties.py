"""Never a misquote: whatever the markup, a Markdown parser reads the page's own text back."""

from html import escape
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from websum.convert.html import convert_html, fragment_to_markdown
from websum.convert.html.plain_lines import PlainLines
from websum.convert.html.styles import Styles, hiding
from websum.core.document import View

URL = "https://example.com/"
PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
quick = settings(max_examples=200)

PIECES = [*"ab1 *_`[]()<>&#!\\|~=:;é語", "  ", "&amp;", "<b>", "](", "```", "http://x.y"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
INLINE = ["<b>{}</b>", "<i>{}</i>", "<code>{}</code>", '<a href="/x">{}</a>', "<span>{}</span>", "<del>{}</del>"]
inline = st.lists(
    st.tuples(st.sampled_from(["{}", "{}<br>", *INLINE]), st.sampled_from(["{}", "{}", *INLINE]), texts),
    min_size=1,
    max_size=4,
)
PLACES = ["<p>x{}</p>", "<h2>{}</h2>", "<ul><li>x{}</ul>", "<blockquote>x{}</blockquote>", "<table><tr><th>{}<th>z"]


def squeeze(text):
    return "".join(text.split())


def read_back(markdown):
    children = [child for token in PARSER.parse(markdown) for child in token.children or ()]
    return "".join(child.content for child in children if child.type in ("text", "code_inline"))


@quick
@given(inline, st.sampled_from(PLACES))
def test_inline_text_survives(parts, place):
    html = "".join(outer.format(inner.format(escape(text))) for outer, inner, text in parts)
    expected = "x" * ("x{}" in place) + "".join(text for _, _, text in parts) + "z" * ("<th>" in place)
    assert squeeze(read_back(fragment_to_markdown(place.format(html), URL))) == squeeze(expected)


@quick
@given(st.lists(texts, min_size=1, max_size=4))
def test_no_line_of_text_becomes_a_block_of_another_kind(lines):
    lines = [line.replace("1", "a") for line in lines]  # A line typed as "1) ..." is meant to read as a list.
    markdown = fragment_to_markdown("<p>" + "<br>".join(map(escape, lines)), URL)
    assert squeeze(read_back(markdown)) == squeeze("".join(lines))


@quick
@given(
    st.lists(texts | st.sampled_from(["", "\tx", "````"]), max_size=5),
    st.lists(st.sampled_from(["<ul><li>", "<ol start=99><li>step", "<blockquote>", "<dl><dt>t<dd>"]), max_size=3),
)
def test_code_is_exact_wherever_it_stands(lines, nest):
    code = "\n".join(["first", *(line if line.strip() else "" for line in lines), "last"])
    tokens = PARSER.parse(fragment_to_markdown(f"{''.join(nest)}<pre>{escape(code)}</pre>", URL))
    assert [token.content for token in tokens if token.type == "fence"] == [code + "\n"]


TAGS = [
    *("p", "div", "b", "a", "ul", "ol", "li", "table", "tr", "td", "th", "caption", "thead", "dl", "dt", "dd", "h1"),
    *("h2", "pre", "code", "blockquote", "br", "hr", "sup", "details", "summary", "main", "article", "span", "font"),
]
soup = st.lists(
    st.builds(
        "<{}{}>".format, st.sampled_from(TAGS), st.sampled_from(["", " id=x", " href=/y", " rowspan=2 colspan=2"])
    )
    | st.sampled_from(TAGS).map("</{}>".format)
    | st.just("WORD"),
    max_size=40,
)


@quick
@given(soup, st.sampled_from(["markdown", "text", "html"]))
def test_tag_soup_loses_no_word(pieces, form):
    words = [f"w{number}w" for number, piece in enumerate(pieces) if piece == "WORD"]
    html = "start" + "".join(f" w{number}w " if piece == "WORD" else piece for number, piece in enumerate(pieces))
    page = convert_html(html, URL, View(selector="body", format=form))
    assert [word for word in words if word not in page.text] == []
    assert all(0 <= offset <= len(page.text) for offset in page.anchors.values())
    assert page.text.replace("\n", "").replace("\t", "").isprintable()


@quick
@given(soup)
def test_the_choice_of_content_only_removes_and_never_everything(pieces):
    sentences = (
        f" w{number}w {'and so on. ' * 30}" if piece == "WORD" else piece for number, piece in enumerate(pieces)
    )
    html = "start " + "".join(sentences)
    chosen, whole = (convert_html(html, URL, View(selector, format="text")).text.split() for selector in ("", "body"))
    assert chosen
    assert {word for word in chosen if word[0] == "w"} <= set(whole)


@quick
@given(st.lists(st.sampled_from([*"{};:,.#>@*/() \\-1", ".a", "p", "display:none", "@media x", "/*", "left:-"])))
def test_any_stylesheet_hides_only_what_it_names(pieces):
    css = "".join(pieces)
    assert hiding(css) in ("", "all")
    assert all(".a" in selector for found in Styles(css).hiding_selectors({".a"}).values() for selector in found)
    assert "seen" in fragment_to_markdown(f"<style>{css}</style><p class=a>maybe</p><div>seen</div>", URL)


PLAIN_PIECES = [
    *("word", "snake_case", "é語", "1.", "-", "#", "+", "=", "|", ":", "!", "(", ")", ".", ",", " ", " ", " ", "&amp;"),
    *("<b>bold</b>", "<em>so it is</em>", "<code>a_b()</code>", '<a href="/x?a=1&amp;b=(2)">a link</a>', "&nbsp;"),
    '<a class="line-through" href="/old">old</a>',
]
PLAIN_PLACES = ["<p>{}</p>", "<h2>{}</h2>", "<ul><li>{}</li><li>z</li></ul>", "<table><tr><th>h<th>i<tr><td>{}<td>z"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PLAIN_PIECES), min_size=1, max_size=7), st.sampled_from(PLAIN_PLACES))
def test_the_short_cut_for_plain_lines_writes_what_the_tree_would(pieces, place):
    html = place.format("".join(pieces))
    quick_way = fragment_to_markdown(html, URL)
    with mock.patch.object(PlainLines, "_inside", return_value=""):
        assert quick_way == fragment_to_markdown(html, URL)
