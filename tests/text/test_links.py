import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.text.links import footnote_links, inline_links, strip_links


@pytest.mark.parametrize(
    ("markdown", "stripped"),
    [
        ("see [the weir](https://a.org/w_(1)) now", "see the weir now"),
        ('[a](<https://a.org/x y> "Title")', "a"),
        ("[[image: logo] Home](https://a.org/)", "[image: logo] Home"),
        ("[![build](b.svg)](https://a.org/)", "[image: build]"),
        ("[`a[0]`](https://a.org/)", "`a[0]`"),
        ("`calls[0](x)` and ``a`[b](c)``", "`calls[0](x)` and ``a`[b](c)``"),
        (r"\[not](a-link)", r"\[not](a-link)"),
        ("[one\n\ntwo](x)", "[one\n\ntwo](x)"),
        ("a [note] (aside)", "a [note] (aside)"),
    ],
)
def test_strip(markdown, stripped):
    assert strip_links(markdown) == stripped


def test_footnote():
    assert footnote_links("[a](x) [b](yy)", len) == "[a][1] [b][2]"


words = st.text("abc é漢", min_size=1, max_size=8)


@given(st.lists(st.tuples(words, words, st.from_regex(r"https://a\.org/[a-z]{0,5}(\([a-z]\))?", fullmatch=True))))
def test_finds_the_links_that_were_written(parts):
    markdown = "".join(f"{before}[{label}]({target})" for before, label, target in parts)
    assert [link.target for link in inline_links(markdown)] == [target for *_, target in parts]
    assert strip_links(markdown) == "".join(before + label for before, label, _ in parts)


@given(st.text('[]()`\\<>" a\n', max_size=60))
def test_stripping_only_removes(markdown):
    remaining = iter(markdown)
    assert all(character in remaining for character in strip_links(markdown))
