"""Each conversion bug leaves one small HTML file beside its expected Markdown."""

from pathlib import Path

import pytest

from websum.convert.html import convert_html, fragment_to_markdown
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
