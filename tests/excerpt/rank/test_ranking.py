import gc
import weakref

import pytest

from tests.excerpt.rank.pages import best, cost, excerpts, filler, page, ranking
from websum.excerpt.rank import rank
from websum.excerpt.rank.index import page_index


@pytest.mark.parametrize("asked", ["lognormal", "LogNormal", "log_normal", "LOG_NORMAL", "log normal", "log-normal"])
@pytest.mark.parametrize("written", ["lognormal", "LogNormal", "log_normal", r"log\_normal", "log-normal"])
def test_identifiers_match_in_any_spelling(asked, written):
    document = page(filler(), "## One", "A normal day is written to a file.", "## Two", f"Samples come from {written}.")
    assert written in best(asked, document)


@pytest.mark.parametrize(
    ("question", "answer", "other"),
    [
        ("Wie hoch sind die Gebühren?", "Die Sendegebühr beträgt zehn Euro.", "Die Häuser sind alt, wie alle wissen."),
        ("铁路的轨距是多少？", "该州铁路主要使用宽轨，轨距为1600毫米。", "该州的人口是多少还不清楚。"),
        ("東京の人口は？", "東京都の人口は約千四百万人です。", "大阪は食べ物で有名です。"),
        ("ประชากรของกรุงเทพ", "กรุงเทพมีประชากรสิบล้านคน", "เชียงใหม่อยู่ทางภาคเหนือ"),
        ("서울의 인구는?", "서울은 인구가 많다.", "부산은 항구 도시이다."),
        ("Сколько стоят книги?", "Цена этой книге десять рублей.", "Сколько лет, сколько зим."),
        ("किताबों की कीमत क्या है?", "इस किताब की कीमत दस रुपये है।", "यह क्या है और वह क्या है।"),
        ("ISTANBUL nüfusu nedir?", "İstanbul'un nüfusu çok büyüktür.", "Ankara başkenttir."),
        ("ما هو سعر الكتاب", "سِعْر الكِتَاب عشرة دنانير.", "ما هو الطقس اليوم."),
        ("what does ?? do", "Use `a ?? b` for a fallback.", "What does it do?"),
        ("the --force flag", "Pass `--force` to overwrite.", "The force of the wind."),
        ("which folder?", "Files go to the cache directory.", "Which one is open."),
        ("to be or", "To be, or else.", "Nothing here."),
    ],
)
def test_finds_the_answer(question, answer, other):
    assert answer in best(question, page("## 1", other, filler(), "## 2", answer))


@pytest.mark.parametrize("question", ["zebra migration", "", "  ", "???", "find details of zebras on this page"])
def test_nothing_matches(question):
    found = ranking(question, page(filler(), "Find more details on the next page."))
    assert not found.matched
    assert found.pack(500, cost) == []
    assert {passage.score for passage in found.passages} == {0}


def test_link_targets_are_not_text():
    assert not ranking("zebra", page(filler(), "See [the list](https://example.org/zebra).")).matched


@pytest.mark.parametrize("line", ["- [{}](https://example.org/#x)", "- {}", "{} ........ 4"])
def test_contents_do_not_outrank_their_section(line):
    contents = "\n".join(line.format(title) for title in ("Retry limits", "Retry limits by queue", "Note 1"))
    body = "A job that fails is run again five times, and then it is moved aside for someone to look at."
    assert body in best(
        "retry limits", page(contents, filler(), "## Retry limits", body, "## Retry limits by queue", body)
    )


def test_code_leads_when_an_example_is_asked_for():
    document = page(filler(), "## A", "```\nclient.upload(path)\n```", "## B", "An upload is resumed later.")
    assert "```" in best("upload example", document)
    with_example, without = (ranking(question, document) for question in ("upload example", "upload"))
    assert with_example.verdicts[0].shares[0, 10] > without.verdicts[0].shares[0, 10]


def test_each_part_gets_its_share():
    loud = [f"## Retry backoff {n}\n\nRetry backoff for failed jobs of class {n} doubles." for n in range(30)]
    text = "".join(excerpts("retry backoff for failed jobs, and the licence", page(*loud, "## End", "MIT licence.")))
    assert "MIT licence." in text
    assert text.count("doubles") > 1


def test_each_part_has_its_own_probability():
    document = page(filler(40), "## Retries", "A failed job is retried twice.")
    _, retries, licence = ranking("how often is a failed job retried, and which licence applies", document).verdicts
    assert licence.answered < 0.5 < retries.answered


def test_a_list_of_links_does_not_answer():
    links = "\n".join(f"- [Retry limits {name}](https://a.org/{name})" for name in ("one", "two", "three"))
    assert ranking("retry limits", page(filler(40), links)).is_weak
    assert not ranking("retry limits", page(filler(40), "## Retry limits", "A job is retried twice.")).is_weak


def test_room_is_not_padded():
    document = page(filler(), "## Retries", "A failed job is retried twice.", filler(start=10))
    assert excerpts("retries", document, room=2000) == ["## Retries\n\nA failed job is retried twice."]


def test_stacked_headings_all_lead_to_their_text():
    assert "Opens it." in best("open_v1", page(filler(), "## open_v1", "## open_v2", "Opens it."))


def test_scores_compare_across_documents():
    stray = page("The timeout of the match was a surprise.")
    manual = page(filler(), "## Sockets", "A socket timeout is thirty seconds.", "## Pools", "Sockets are pooled.")
    for documents in ((stray, manual), (manual, stray)):
        assert ranking("socket timeout", *documents).passages[0].document is manual


def test_of_two_equal_hits_the_one_on_the_shorter_page_leads():
    hit = "## Gate\n\nThe sluice opens at dawn."
    long, short = page(*(f"{hit}\n\n{filler(49, 50 * n)}" for n in range(8))), page(hit, filler(49))
    assert ranking("sluice", long, short).passages[0].document is short


def test_a_page_of_one_sentence_is_not_held_to_repeat_its_words():
    note, manual = page("The sluice opens at dawn."), page(filler(300), "## Gate\n\nThe sluice opens.")
    assert ranking("sluice", manual, note).passages[0].document is note


def test_a_word_that_is_all_over_one_page_does_not_choose_its_passage():
    notes = [f"## Part {n}\n\nKestrel holds {n} crates." for n in range(100)]
    manual = page(*notes, "## Kestrel\n\nKestrel, Kestrel.", "## Rest\n\nThe rudder is of oak.")
    others = [page(filler(900, 900 * n), *["## Aside\n\nA rudder."] * 18) for n in range(4)]
    hits = (hit.text for hit in ranking("Kestrel rudder", manual, *others).passages if hit.document is manual)
    assert "rudder" in next(hits)


def test_a_span_is_ranked_alone():
    document = page("## A", "The pump hums.", "## B", "The pump rattles.")
    assert [p.text for p in rank([document.span(3, 4)], "pump").pack(99, cost)] == ["## B\n\nThe pump rattles."]


def test_empty_input():
    assert rank([], "pump").pack(99, cost) == ranking("pump", page(""), page("")).passages == []


def test_the_index_is_reused_and_dies_with_its_document():
    document = page(filler())
    index = weakref.ref(ranking("harbour", document).pages[0].page)
    assert ranking("orchard", document).pages[0].page is index()
    del document
    gc.collect()
    assert index() is None


def test_a_table_whose_values_are_links_is_no_list_of_contents():
    def row(year):
        return f"| [{year}](https://a.org/{year}) |" + "".join(f" [Miller {n}](https://a.org/{n}) |" for n in range(3))

    table = page("| Year | Rye | Oats | Corn |\n|---|---|---|---|\n" + "\n".join(map(row, range(1900, 1904))))
    contents = page(
        "| Part |\n|---|\n" + "\n".join(f"| [How to mill corn, part {n}](https://a.org/{n}) |" for n in range(4))
    )
    assert [page_index(each.whole()).is_signpost(0) for each in (table, contents)] == [False, True]


def test_what_the_caller_knows_of_the_pages_decides_between_equal_hits():
    pages = [page(filler(9, start), "## Gate\n\nThe sluice opens at dawn.").whole() for start in (0, 10)]
    for odds, best_page in (((1, 0.2), 0), ((0.2, 1), 1)):
        assert rank(pages, "sluice", page_odds=odds).passages[0].document is pages[best_page].document
