from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.excerpt.rank.pages import PAGES, filler, page, spans
from websum.convert import convert
from websum.core.document import Passage, Region
from websum.core.download import Download
from websum.excerpt.entries import entries_named, entry_around

LONG = " ".join(f"Sentence {number} tells of the weather." for number in range(60))


def around(document, quote, **options):
    start = document.markdown.index(quote)
    return entry_around(Passage(document, start, start + len(quote)), **options)


def texts(document, quote, **options):
    return [passage.text for passage in around(document, quote, **options).passages]


def html(body):
    return convert(Download("https://example.org/", f"<title>Mill</title><main>{body}</main>".encode(), "text/html"))


def test_a_short_section_comes_whole_and_a_long_one_by_its_paragraph():
    document = page("## Short", "Oil it. Weekly.", "Dry it.", "## Long", LONG, "Sand it. Gently.", LONG)
    assert texts(document, "Oil") == ["## Short\n\nOil it. Weekly.\n\nDry it."]
    assert texts(document, "Gently") == ["Sand it. Gently."]
    assert texts(document, "Gently", longest=None) == [document.markdown[document.markdown.index("## Long") :]]


@pytest.mark.parametrize(
    ("block", "quote", "shown"),
    [
        ("Dry it. Do not, even\nin winter, heat it. Store it.", "heat it", ["Do not, even\nin winter, heat it."]),
        ("Dry it. See [Fig. A. Stand](https://a.org) now.", "Stand", ["See [Fig. A. Stand](https://a.org) now."]),
        ("It is old. Never do these:\n\n- wash it\n- sun it", "sun", ["- sun it", "Never do these:"]),
        ("> **Deprecated**\n>\n> Use the whistle.", "whistle", ["> **Deprecated**\n>\n> Use the whistle."]),
        ("| A | B |\n|---|---|\n| lid | yes |\n| plug | no |", "plug", ["| A | B |\n|---|---|\n| plug | no |"]),
        ("- Liquids\n  - oil\n  - milk", "milk", ["  - milk", "- Liquids"]),
        ("先擦干。不要把水壶放进洗碗机。直立存放。", "把水壶放进", ["不要把水壶放进洗碗机。"]),
    ],
)
def test_the_least_is_whole_sentences_rows_or_lines(block, quote, shown):
    assert texts(page("# Care", block), quote, longest=0) == shown


@pytest.mark.parametrize("warning", ["Never run it in a sync.", "> **Warning**\n>\n> It is lost.", "**Note:** Slow."])
def test_the_warning_after_a_hit_comes_with_it(warning):
    document = page("## Space", LONG, "```\nmill gc\n```", warning, LONG, "## Next", "Warning: hot.")
    assert warning in texts(document, "mill gc")
    assert "hot" not in "".join(texts(document, "mill gc"))


def test_a_parent_says_that_it_is_deprecated_but_a_sibling_does_not():
    notice = "> **Deprecated:** switched off."
    document = page("## Fax", notice, "### Poll", "Deprecated since 2.", "### Send", "Call it.", "## Mail", "Post it.")
    assert texts(document, "Call it") == ["### Send\n\nCall it.", notice]
    assert texts(document, "Post it") == ["## Mail\n\nPost it."]


def test_a_footnote_comes_with_its_mark():
    document = page("## Logs", "Kept a year.[^2]", filler(), "[^1]: Other.\n[^2]: A week if free.\n[^3]: Third.")
    assert texts(document, "a year")[1:] == ["[^2]: A week if free."]


def test_an_entry_ends_at_the_next_term_that_can_be_linked_to():
    pragmas = '<p id="{0}"><b>PRAGMA {0};<br>PRAGMA {0} =</b> <i>N</i>;</p><p>It sets the {0}, as in:</p>'
    document = html("<h2>List</h2>" + "".join(map(pragmas.format, ("busy", "cache", "sync"))))
    (text,) = texts(document, "sets the cache", longest=None)
    assert text.startswith("**PRAGMA cache")
    assert "sync" not in text


def test_the_owner_and_the_tab_end_the_headings():
    document = page("# Mill", "**Cloud**", f"`--gap`\n: {LONG}", "Set it to two.", "Afterwards, rest.")
    text = document.markdown
    end = text.index("\n\nAfterwards")
    regions = Region("tab", "Cloud", text.index("**"), end), Region("entry", "--gap", text.index("`"), end)
    document = replace(document, regions=regions)
    assert around(document, "to two").passage.headings == ("Mill", "--gap", "Cloud")
    assert around(document, "Afterwards").passage.headings == ("Mill",)
    assert around(document, "to two", longest=None).passage.end == end


def test_a_section_ends_where_its_html_entry_does():
    document = page("# Mill", "It turns.", "### grind()", "It grinds.", "The mill is old.")
    entry = Region("entry", "grind()", document.markdown.index("###"), document.markdown.index("\n\nThe mill"))
    assert texts(replace(document, regions=(entry,)), "It grinds") == ["### grind()\n\nIt grinds."]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("fs.readFile", ["A", "B"]),
        ("readfile()", ["A", "B"]),
        ("--force", ["D"]),
        ("--no-verify", ["E"]),
        ("push.default", ["F"]),
        ("readFile", ["A", "B"]),
        ("sync", ["H"]),
        ("path", []),
    ],
)
def test_entries_are_found_by_name(name, found):
    document = page(
        *("## `fs.readFile(path)`", "A", "## fs.readFile(path, options)", "B", "## fs.readFileSync(path)", "C"),
        *("## readFile example", "G", "## PRAGMA sync", "H"),
        *("## Options", "`-f, --force`\n: D", "`--[no-]verify`\n: E", "**push.default (default: simple)**\n: F"),
    )
    assert [passage.text[-1] for passage in entries_named(document, name)] == found


@given(PAGES, st.sampled_from([0, 300, None]), st.data())
def test_an_entry_holds_its_span_and_stays_within_its_scope(document, longest, data):
    scope = data.draw(st.just(document.whole()) | spans(document))
    start = data.draw(st.integers(scope.start, scope.end - 1))
    span = Passage(document, start, data.draw(st.integers(start + 1, scope.end)))
    entry = entry_around(span, longest, scope)
    assert (
        document.markdown[span.start : span.end].strip() in document.markdown[entry.passage.start : entry.passage.end]
    )
    edges = [edge for passage in sorted(entry.passages, key=lambda p: p.start) for edge in (passage.start, passage.end)]
    assert [scope.start, *edges, scope.end] == sorted([scope.start, *edges, scope.end])


def test_a_sentence_that_goes_on_from_code_brings_its_beginning():
    document = page("## Vents", LONG, "A handler has the form", "```\nvent(why)\n```", "where why is the cause.", LONG)
    assert texts(document, "the cause") == ["where why is the cause.", "```\nvent(why)\n```", "A handler has the form"]
