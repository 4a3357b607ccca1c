import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.excerpt.rank.pages import page
from websum.excerpt.question import parse_question
from websum.excerpt.rank import coverage, rank_texts
from websum.text.sentences import sentence_spans
from websum.text.words import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("How are the jobs retried?", "job retries"),
        ("CAFÉ", "cafe\u0301"),
        ("ＡＰＩ", "api"),
        ("книгами", "книга"),
        ("[guide](https://example.org/other)", "guides"),
        ("hyphen\u00adation", "hyphenation"),
    ],
)
def test_spellings_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_identifiers_also_give_their_parts():
    assert terms("readFileSync") == ["readfilesync", "read", "file", "sync"]
    assert terms("HTTPServer") == ["httpserver", "http", "server"]


def test_vowel_marks_do_not_split_a_word():
    assert len(terms("हिन्दी भाषा")) == 2


def test_unspaced_scripts_give_pairs():
    assert {"铁路", "轨距", "json"} <= set(terms("铁路的轨距JSON"))


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("how do I install it?", ["how do I install it?"]),
        ("extract the supported formats and a usage example", ["extract the supported formats", "a usage example"]),
        ("What does it cost? Who makes it?", ["What does it cost?", "Who makes it?"]),
        ("price; weight\r\ncolour", ["price", "weight", "colour"]),
        ("the difference between lists and tuples", ["the difference between lists and tuples"]),
        ("is it slow, and why?", ["is it slow, and why?"]),
        ("what does pow(x, y) return", ["what does pow(x, y) return"]),
        ('the "terms and conditions" link', ['the "terms and conditions" link']),
        ("价格是多少？谁生产？", ["价格是多少？", "谁生产？"]),
        ("  ", []),
    ],
)
def test_question_parts(question, parts):
    assert list(parse_question(question).parts) == parts


@pytest.mark.parametrize(
    "sentences",
    [
        ["It costs 3.50 at Acme Inc. in May.", "Dr. Watt agrees, e.g. Fig. 2.", "Really?"],
        ['It said "stop."', "Then it stopped.[2]", "Done"],
        ["Ask Prof. Smith.", "Er sagte „nein.“", "یہ پہلا ہے۔", "Done"],
        ["第一句。", "第二句！"],
        ["यह पहला है।", "यह दूसरा है।"],
        ["A line that is\nwrapped by hand.", "Another."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_items_rows_and_headings_are_sentences():
    text = "# Title\n\n1. one\n2. two\n\n| a |\n| b |"
    assert [text[start:end] for start, end in sentence_spans(text)] == ["# Title", "1. one", "2. two", "| a |", "| b |"]


@given(st.text(st.sampled_from('aB1 .!\n。-|"')))
def test_sentences_hold_all_of_the_text_in_order(text):
    spans = sentence_spans(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(start < end for start, end in spans)


@given(st.text())
def test_parts_are_the_askers_own_words(question):
    assert all(part and part in question for part in parse_question(question).parts)


def test_rank_texts_reads_urls():
    urls = ["https://example.org/blog/2020", "https://example.org/docs/rate-limits.html", "https://example.org/limit"]
    blog, both, one = rank_texts(urls, "what is the rate limit?")
    assert both > one > blog == 0
    assert rank_texts([], "anything") == []


def test_coverage_is_the_share_of_terms_present():
    passages = [page("Retries wait a minute.").whole()]
    assert coverage("how long do I wait, to retry?", passages) == pytest.approx(2 / 3)
    assert coverage("retry", passages) == 1
    assert coverage("retry", []) == coverage("", passages) == 0
