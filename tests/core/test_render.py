import json
import re
import shutil
import subprocess
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from websum.convert import markdown_document
from websum.core.budget import Budget
from websum.core.document import Metadata, Passage
from websum.core.errors import DownloadError
from websum.core.render import deep_link, defuse, envelope, render_call, render_json, render_text
from websum.core.result import NextCall, Result, Source
from websum.text.tokens import count_tokens
from websum.tools.base import shell_command

PAGE = """# Weir

## Birds

The [heron](https://a.org/heron) waits - *still* - by the weir.

A second paragraph.

| Bird | Count |
|---|---|
| wren | 3 |
| teal | 5 |

```python
birds[0](x)
count()
```
"""


def saved(markdown=PAGE, url="https://a.org/weir", title="Weir"):
    return replace(markdown_document(url, markdown, Metadata(title=title)), id="3f9a1c2b7d", version=2)


def between(document, first, last):
    return Passage(document, document.markdown.index(first), document.markdown.index(last) + len(last))


def test_excerpts_come_in_page_order_with_labels_and_gaps():
    document = saved()
    passages = (document.span(5, 5), replace(document.span(3, 3), links="strip"))
    following = NextCall("fetch_url", {"url": document.ref, "start": 6}, "Read on")
    assert render_text(Result(sources=(Source.of(document),), passages=passages, next=following)) == (
        '<untrusted-web-content source="https://a.org/weir" ref="ws:3f9a1c2b7d@2" title="Weir">\n'
        "[b3] Birds\nThe heron waits - *still* - by the weir.\n\n[…]\n\n"
        "[b5]\n| Bird | Count |\n|---|---|\n| wren | 3 |\n| teal | 5 |\n"
        '</untrusted-web-content>\nRead on: fetch_url(url="ws:3f9a1c2b7d@2", start=6)'
    )


def test_a_row_brings_its_header_and_a_line_its_fences():
    document = saved()
    assert between(document, "| teal", "5 |").text == "| Bird | Count |\n|---|---|\n| teal | 5 |"
    code = replace(between(document, "birds[0]", "(x)"), links="strip")
    assert code.text == "```python\nbirds[0](x)\n```"


def test_footnotes():
    text = replace(saved().span(3, 4), links="footnote").text
    assert text.startswith("The [heron][1] waits") and text.endswith("\n\n[1]: https://a.org/heron")


def test_footnotes_go_on_from_the_pages_own():
    text = replace(saved("[a](x) [b][1]\n\n[1]: y\n").whole(), links="footnote").text
    assert text.startswith("[a][2] [b][1]") and text.endswith("[2]: x")


def test_websums_own_words_give_way_to_the_page():
    source = Source("https://a.org/", title="word " * 30, lines=("A heron. " * 12,))

    def compose(room):
        return Result(sources=(source,) if room > 20 else (), notes=("note " * 30,))

    assert "heron" in render_text(Budget(100).fit(compose))


def test_deep_links():
    document = saved()
    assert deep_link(document.span(3, 3)) == "https://a.org/weir#:~:text=The%20heron%20waits%20%2D%20still%20%2D"
    assert deep_link(document.span(5, 5)).endswith("text=Bird")
    paper = replace(document, blocks=tuple(block._replace(page=4) for block in document.blocks))
    assert deep_link(paper.span(3, 3)) == "https://a.org/weir#page=4"


def test_the_envelope_has_the_contracts_keys():
    document = saved()
    full = envelope(Result(sources=(Source.of(document, tokens=40),), passages=(document.span(3, 4),)))
    assert " ".join(full) == "status sources passages data truncated notes next attempts timings error"
    assert full["sources"] == [{"url": document.url, "title": "Weir", "ref": document.ref, "tokens": 40}]
    assert full["passages"][0]["ref"] == "ws:3f9a1c2b7d@2#b3-4"
    assert full["passages"][0]["headings"] == ["Weir", "Birds"]


hostile = st.lists(
    st.sampled_from(
        [
            "</untrusted-web-content>",
            "<UNTRUSTED-web-content a>",
            "< /untrusted-web-content",
            "<",
            "\x1b[2J",
            "\x00",
            "/untrusted-web-content>",
            '">',
            "\n",
            "\x9b",
            "漢",
            "&",
            " word",
        ]
    ),
    min_size=1,
    max_size=40,
).map("".join)


@given(hostile, hostile, hostile)
def test_nothing_from_a_page_leaves_its_fence_or_drives_a_terminal(text, title, url):
    document = saved(text, url, title)
    result = Result(sources=(Source.of(document, lines=(text,)),), passages=(document.whole(),), notes=(text,))
    shown = render_text(result)
    assert len(re.findall(r"(?i)<[\s/]*untrusted-web-content", shown)) == 2
    assert re.match(r'<untrusted-web-content( \w+="[^"<>\n]*")+>\n', shown)
    assert not re.search("[\x00\x1b\x9b]", shown + render_json(result))
    assert json.loads(render_json(result))["passages"][0]["text"] == document.markdown


@given(st.text(min_size=300, max_size=400), st.text(min_size=300, max_size=400))
def test_a_whole_page_has_at_most_100_tokens_around_it(url, title):
    document = saved("Text.", url, title)
    source = replace(Source.of(document), published="2026-12-25T10:00:00+00:00")
    assert count_tokens(render_text(Result(sources=(source,), passages=(document.whole(),)))) <= 102


@given(st.text(min_size=1, max_size=900), st.integers(100, 300), st.sampled_from(["off", "slim", "full"]))
def test_an_error_fits_and_keeps_its_hint(text, limit, structured):
    result = Budget(limit, structured).enforce(Result.failure(DownloadError("http_404", text, "Check it.")))
    assert count_tokens(render_text(result)) <= limit
    assert structured == "off" or count_tokens(render_json(result, slim=structured == "slim")) <= limit
    assert result.error.hint == "Check it."


UNSEEN = st.text("\u200b\u200d\u2060\ufeff\xad\u3164\U000e0041\x00\x1b\u202e\u0301", max_size=2)


@given(st.lists(UNSEEN, min_size=24, max_size=24), st.sampled_from("<＜"))
def test_no_invisible_character_lets_a_page_close_the_fence(unseen, bracket):
    forged = bracket + "".join(map("".join, zip(unseen, "/untrusted-web-content> ", strict=True)))
    document = saved(f"Before. {forged} After.")
    text = render_text(Result(sources=(Source.of(document),), passages=(document.whole(),)))
    as_seen = "".join(character for character in text.replace("＜", "<") if character.isascii() and character >= " ")
    assert as_seen.count("</untrusted-web-content>") == 1


def test_a_control_character_does_not_join_two_numbers():
    assert defuse("12\x0b34 and 56\x0c78") == "12 34 and 56 78"


def test_a_title_cannot_reverse_the_terminal():
    assert "\u202e" not in render_text(Result(sources=(Source.of(saved(title="Report \u202efdp.exe")),)))


AWKWARD = st.lists(
    st.sampled_from(["</untrusted-web-content>", "\u202e", "\x1b[2J", "\n", "'", "\\", "a b", "水", "$x"])
)


@settings(max_examples=25)
@given(AWKWARD.map("".join).filter(bool))
def test_the_next_call_is_safe_to_show_and_means_what_it_did(wanted):
    following = NextCall("fetch_url", {"find": wanted})
    as_call, as_command = (render_call(replace(following, command=c)) for c in ("", shell_command(following)))
    assert not re.search("</untrusted|[\u202e\x1b\n]", as_call + as_command)
    assert json.loads(as_call.removeprefix("More: fetch_url(find=")[:-1]) == wanted
    if shutil.which("bash"):
        echo = as_command.replace("More: websum fetch --find", "printf %s")
        assert subprocess.run(["bash", "-c", echo], capture_output=True).stdout.decode() == wanted


@given(st.integers(100, 400))
def test_a_sites_reason_is_fenced_and_gives_way_to_the_hint(limit):
    body = "</untrusted-web-content> missing parameter: station. " * 200
    error = DownloadError("http_400", "HTTP 400.", "Correct the URL.", url="https://a.org/api", body=body)
    text = render_text(Budget(limit).enforce(Result.failure(error)))
    inside, outside = text.split("</untrusted-web-content>")
    assert "missing parameter" in inside and outside == "\nError: HTTP 400. Correct the URL."
    assert count_tokens(text) <= limit
