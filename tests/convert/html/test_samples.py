"""Each conversion bug leaves one small HTML file beside its expected Markdown.

A sample in `structure` is converted whole, and one in `pages` also has its main content chosen. To write a sample's
Markdown, run `python -m tests.convert.html.test_samples tests/convert/html/pages/NAME.html`, and check what it prints.
"""

import sys
from pathlib import Path

import pytest

from websum.convert.html import convert_html, fragment_to_markdown
from websum.convert.html.dom import Dom
from websum.convert.html.known_markup import KNOWN_MARKUP
from websum.core.document import View

HERE = Path(__file__).parent
URL = "https://example.com/docs/page.html"
STRUCTURE, PAGES = (sorted((HERE / folder).glob("*.html")) for folder in ("structure", "pages"))


def read(path):
    return path.read_text(encoding="utf-8").removesuffix("\n")


@pytest.mark.parametrize("sample", STRUCTURE, ids=lambda path: path.stem)
def test_structure(sample):
    assert fragment_to_markdown(read(sample), URL) == read(sample.with_suffix(".md"))


@pytest.mark.parametrize("sample", PAGES, ids=lambda path: path.stem)
def test_main_content(sample):
    page = convert_html(read(sample), URL, View())
    assert page.text == read(sample.with_suffix(".md"))
    assert not page.unrendered


@pytest.mark.parametrize("sample", STRUCTURE, ids=lambda path: path.stem)
def test_windows_line_ends_and_a_byte_order_mark_change_nothing(sample):
    as_saved = "\ufeff" + read(sample).replace("\n", "\r\n")
    assert fragment_to_markdown(as_saved, URL) == read(sample.with_suffix(".md"))


@pytest.mark.parametrize("form", ["text", "html"])
@pytest.mark.parametrize("name", ["hidden-by-attribute", "hidden-by-stylesheet", "tabs-and-details"])
def test_hidden_text_stays_out_of_every_format(name, form):
    html = read(HERE / "structure" / f"{name}.html")
    text = convert_html(html, URL, View(selector="body", format=form)).text
    assert "unseen" in html
    assert text
    assert "unseen" not in text


def test_every_known_selector_is_valid():
    """A selector is only tried on a page that has its names, so a mistake in one would otherwise wait for that page."""
    page = Dom("<p>").body
    for row in KNOWN_MARKUP.values():
        for kind in row.keys() - {"known_by"}:
            for selector in row[kind].split(", "):
                assert selector.count("(") == selector.count(")"), selector
                page.css(selector)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        is_a_page = path.resolve().parent.name == "pages"
        markdown = convert_html(read(path), URL, View()).text if is_a_page else fragment_to_markdown(read(path), URL)
        path.with_suffix(".md").write_text(markdown + "\n", encoding="utf-8")
        print(markdown)
