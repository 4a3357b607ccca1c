import pytest

from websum.text.phrases import Phrase, PlainText
from websum.text.scripts import is_unspaced


@pytest.mark.parametrize(
    ("markdown", "value", "spelling"),
    [
        ("The **Große** [Straße](https://example.com/a) ends", "grosse STRASSE", "Große Straße"),
        ("It’s 3–5 `days`", "it's 3-5 days", "It’s 3–5 days"),
        ("A board of 2\\*3 or 4*5", "2*3 or 4*5", "2*3 or 4*5"),
        ("A board of 2\\*3", "23", None),
        ("concatenate 1.5", "cat", None),
        ("concatenate 1.5", "5", None),
        ("Nghiệp", "Nghi", None),
        ("서울에서 北京市", "서울", "서울"),
        ("서울에서 北京市", "北京", "北京"),
    ],
)
def test_a_value_is_found_as_whole_words_in_the_pages_spelling(markdown, value, spelling):
    assert PlainText(markdown).spelling_of(PlainText(value)) == spelling


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [
        ("with the Morning List each", True),
        ("with the [Morning List]", True),
        ("the [morning list] each day", True),
        ("List](https://a.org/m) each", True),
        ("the [Morning List][12] each", True),
        ("Morning List][1", True),
        ("[cafe]", True),
        ("[each]", False),
        ("grid[0][2]", False),
    ],
)
def test_text_is_found_in_each_style_that_a_reply_gives_links(wanted, is_found):
    page = "Begin with the [Morning List](https://a.org/m) each day in the [café](/c), at `grid[0][1]`."
    ways = Phrase(wanted).ways(is_markdown=True)
    assert any(way.key in way.searchable(page, is_markdown=True) for way in ways) == is_found


def test_unspaced_scripts():
    assert all(map(is_unspaced, "漢かカｶーกລកမཀ𠀀한"))
    assert not any(map(is_unspaced, "aệяअაＡ—"))
    assert not is_unspaced("한", or_korean=False)
