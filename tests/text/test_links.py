from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.convert import markdown_document
from websum.text.links import footnote_links, inline_links, strip_links, without_image_addresses


@pytest.mark.parametrize(
    ("markdown", "stripped"),
    [
        ("see [the weir](https://a.org/w_(1)) now", "see the weir now"),
        ('[a](<https://a.org/x y> "Title")', "a"),
        ("[[image: logo] Home](https://a.org/)", "[image: logo] Home"),
        ("[![build](b.svg)](https://a.org/)", "[image: build]"),
        ("[`a[0]`](https://a.org/)", "`a[0]`"),
        ("`calls[0](x)` and ``a`[b](c)``", "`calls[0](x)` and ``a`[b](c)``"),
        ("call `x =\n> [f, g][0](a/b)` on [it](x)", "call `x =\n> [f, g][0](a/b)` on it"),
        ("- a ` tick\n- [b](c) ` tick\n\n[d](e) `", "- a ` tick\n- b ` tick\n\nd `"),
        ("Run:\n    handlers[name](event) or grid[0][1](a.b)", "Run:\n    handlers[name](event) or grid[0][1](a.b)"),
        ("noted[1](#note) in[the log](/log), 见[文档](a.md)", "noted1 inthe log, 见文档"),
        (r"\[not](a-link)", r"\[not](a-link)"),
        ("[one\n\ntwo](x)", "[one\n\ntwo](x)"),
        ("a [note] (aside)", "a [note] (aside)"),
    ],
)
def test_strip(markdown, stripped):
    assert strip_links(markdown) == stripped


def test_a_part_is_read_with_what_surrounds_it():
    markdown = "Use `a b` or `[f][0](x/y)` as [the guide](https://a.org/g) says."
    assert strip_links(markdown, markdown.index("b`")) == "b` or `[f][0](x/y)` as the guide says."
    assert strip_links(markdown, markdown.index("[f]"), markdown.index("`", 20)) == "[f][0](x/y)"
    assert strip_links(markdown, markdown.index("guide"), markdown.index(".org")) == "guide"


@given(st.text("[]()` a/\n", max_size=40), st.integers(0, 40))
def test_parts_add_up_to_the_whole(markdown, cut):
    assert strip_links(markdown, 0, cut) + strip_links(markdown, cut) == strip_links(markdown)


def test_a_converted_pages_images():
    page = "![image: ](/a)\n\n[![image: logo](/b)](/home) ![own](c.png)\n\n[![image: ](/d)](/e)\n\nEnd![image: ](/f)"
    assert without_image_addresses(page) == "[[image: logo]](/home) ![own](c.png)\n\nEnd"
    assert strip_links(page) == "[image: logo] [image: own]\n\nEnd"
    assert footnote_links("![image: logo](/b) ![image: ](/cc)", len) == "[image: logo][2] [image: ][3]"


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


def test_a_passage_keeps_its_code_wherever_it_is_cut():
    markdown = "Use `[f, g][0](a/b)` as [told](/t).\n\n    [f, g][1](a/b)\n\n- Or:\n\n      [f, g][2](a/b)"
    passage = replace(markdown_document("https://a.org/", markdown).whole(), start=markdown.index("[f"), links="strip")
    assert passage.text == markdown[passage.start :].replace("[told](/t)", "told")
