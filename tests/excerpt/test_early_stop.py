"""The model reads less: it stops at the answer, and its keywords lead it there."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.excerpt.conftest import picks_of
from tests.excerpt.pages import NEEDLE, NEW_PARTS, RIDDLE, TOPIC, faithful, shown_to, survey
from tests.llm.chat_server import Stream, refusal
from websum import Websum
from websum.core.render import render_text
from websum.excerpt.model.prompt import read_keywords
from websum.excerpt.model.quotes import without_marker

FEE = "Each crossing costs nine guineas."
TWO_PLACES = survey(needle_at=3) + f"\n\n## Money\n\n{FEE}"


def has_page(asked):
    return "<DOCUMENT_START>" in asked.prompt


def eager(*evidence, suggests=""):
    """Says ANSWERED after any quote."""

    def say(asked):
        if not has_page(asked):
            return suggests
        quotes = [quote for quote in evidence if quote in asked.document.rpartition(NEW_PARTS)[2]]
        return "\n\n".join([*quotes, "ANSWERED"]) if quotes else "NONE"

    return say


async def test_reading_stops_at_the_answer_and_a_repeat_costs_nothing(start, chat):
    chat.script = eager(NEEDLE)
    choice, text = await start()(TOPIC)
    again, same = await start()(TOPIC)
    assert (len(chat.asked), choice.partial, again.notes, same) == (1, False, choice.notes, text)
    assert NEEDLE in text and len(text) < 1200  # Only its own section comes with it.
    assert choice.notes[0].endswith("% of the page, which held the answer.")


async def test_a_caller_who_tries_other_keywords_has_the_model_read_on(start, chat):
    chat.script, choose = eager(NEEDLE, FEE), start()
    assert FEE not in (await choose(TOPIC, TWO_PLACES))[1]
    choice, _ = await choose(TOPIC, TWO_PLACES, keywords="guineas")
    assert [pick.text for pick in choice.picks] == [NEEDLE, FEE]
    assert shown_to(chat).count(NEEDLE) == 1


@pytest.mark.parametrize("said", ["ANSWERED", "NONE\nANSWERED", "Renewal is due each spring.\nANSWERED"])
async def test_the_marker_without_a_located_quote_stops_nothing(start, chat, said):
    chat.script = lambda asked: said if len(chat.asked) == 1 else faithful(asked)
    choice, text = await start()(RIDDLE)
    assert (picks_of((choice, text)), choice.notes) == ([NEEDLE], ("The model read all of the page.",))


async def test_an_own_prompt_without_the_marker_and_a_call_without_a_question_read_everything(start, chat, tmp_path):
    (tmp_path / "prompt.md").write_text("{context} <DOCUMENT_START>{document}<DOCUMENT_END>")
    chat.script = eager(NEEDLE)
    for choose, question in ((start(prompt_file=tmp_path / "prompt.md"), TOPIC), (start(), "")):
        assert (await choose(question, TWO_PLACES))[0].notes == ("The model read all of the page.",)
    assert not any(NEW_PARTS in asked.prompt for asked in chat.asked)


@pytest.mark.parametrize(
    "question", ["When is the sluice licence renewed? What is the tariff?", "List all the sluices"]
)
async def test_the_marker_is_believed_for_several_parts_and_for_a_list(start, chat, question):
    chat.script = eager(NEEDLE)
    choice, _ = await start()(question)
    assert (len(chat.asked), choice.is_complete) == (1, True)


async def test_a_bare_marker_counts_for_the_picks_before_it(start, chat):
    chat.reply_in_turn(NEEDLE, "ANSWERED", "NONE")
    choice, _ = await start()(TOPIC)
    assert len(chat.asked) == 2 and "held the answer" in choice.notes[0]


async def test_an_abridged_quote_returns_all_between_its_ends(start, chat):
    paragraph = survey().split("\n\n")[2]
    words = paragraph.split()
    chat.reply_in_turn(f"{' '.join(words[:5])} ... {' '.join(words[-5:])}\n\nANSWERED")
    assert [pick.text for pick in (await start()(RIDDLE))[0].picks] == [paragraph]


@pytest.mark.parametrize(("question", "requests"), [("wait at gate212", 1), ("List all that holds for gate212", 2)])
async def test_one_row_of_a_long_table_is_the_whole_reply(start, chat, question, requests):
    rows = [f"| gate{n} | {n * 7} minutes | opened by the keeper of station {n} |" for n in range(400)]
    page = "\n".join(["# Gates", "", "| Gate | Wait | Note |", "|---|---|---|", *rows])
    chat.script = eager(rows[212])
    _, text = await start()(question, page)
    assert rows[212] in text and len(text) < 800 and len(chat.asked) == requests


async def test_the_model_gives_up_where_the_answer_would_stand_and_the_same_call_reads_on(start, chat):
    chat.script, choose = eager(NEEDLE, FEE), start()
    page = f"{survey(needle_at=3)}\n\n{survey(80, None).replace('a', 'o')}\n\n## Money\n\n{FEE}"
    assert NEEDLE in (await choose(TOPIC, survey()))[1]  # This shows that the model works.
    chat.asked.clear()
    chat.script = eager(FEE)
    choice, text = await choose(TOPIC, page)
    assert (text, choice.found, choice.can_read_on, choice.partial) == ("", False, True, False)
    assert choice.notes[0].endswith("% of the page, where the answer would be likeliest, and found nothing.")
    assert sum(asked.tokens for asked in chat.asked) < 8000
    assert FEE in (await choose(TOPIC, page))[1]
    assert shown_to(chat).count(NEEDLE) == 1


@pytest.mark.parametrize("question", [RIDDLE, f"{RIDDLE} at the jetty"])
async def test_the_model_reads_on_where_the_page_has_other_words_for_the_question(start, chat, question):
    chat.script = eager(NEEDLE)
    assert NEEDLE in (await start()(question, survey(80, 75), keywords="heron"))[1]


@pytest.mark.parametrize("said", ["NONE", f"{survey().splitlines()[4]}\n\nANSWERED"], ids=["none", "junk"])
async def test_a_model_that_has_never_answered_well_cannot_lose_the_rankers_match(start, chat, said):
    chat.reply_in_turn(said)
    assert NEEDLE in (await start()(TOPIC, survey(80, 1), keywords="permit"))[1]


@pytest.mark.parametrize("question", ["List all the sluice codes", "List all the paperwork"])
async def test_a_list_that_is_asked_for_whole_is_read_to_its_end(start, chat, question):
    """The second question shares no word with the page, so only the model's pick shows which list is meant."""
    items = [f"- Code {n} is shown when gate number {n * 7} has stood open for too long." for n in range(200)]
    chat.script = eager(*items[::20])
    page = "\n\n".join([survey(2, None), "## Sluice codes", "\n".join(items), "## More", survey(150, None)])
    choice, text = await start()(question, page, budget=8000)
    assert all(item in text for item in items[::20])
    assert "held the answer" in choice.notes[0]


async def test_the_model_is_reminded_of_its_picks_so_that_it_can_tell_when_they_suffice(start, chat):
    def careful(asked):
        is_whole = NEEDLE in asked.document and FEE in asked.document
        return eager(NEEDLE, FEE)(asked).removesuffix("" if is_whole else "ANSWERED")

    chat.script = careful
    choice, text = await start()(TOPIC, survey().replace("## Station 35\n", f"## Station 35\n\n{FEE}\n"))
    assert NEEDLE in text and FEE in text and len(chat.asked) == 2
    assert "held the answer" in choice.notes[0]


async def test_what_the_pages_structure_answers_needs_no_model_if_it_fits(start, chat):
    releases = [f"## 1.{n}.0\n\n- Mended fault number {n} in the gate." for n in range(200, 0, -1)]
    page, choose = "\n\n".join(["# Changelog", *releases]), start()
    choice, text = await choose("What changed between 1.4.0 and 1.6.0?", page, keywords="")
    assert (chat.asked, choice.partial, "number 5 " in text) == ([], False, True)
    await choose("What changed between 1.4.0 and 1.160.0?", page)
    assert chat.asked


async def test_keywords_alone_are_the_models_focus(start, chat):
    chat.script = eager(NEEDLE)
    assert NEEDLE in (await start()("", keywords="licence, renew"))[1]
    assert "licence, renew" in chat.asked[0].prompt


async def test_one_lucky_answer_does_not_earn_a_model_the_right_to_overrule_the_ranker(start, chat):
    choose, junk = start(), survey().splitlines()[4]
    chat.script = eager(NEEDLE)
    assert (await choose(TOPIC))[0].ranker_part == "adds"
    chat.reply_in_turn(f"{junk}\n\nANSWERED")
    parts = [(await choose(TOPIC, survey(40), budget=budget))[0].ranker_part for budget in range(901, 905)]
    assert parts == ["fills", "fills", "fills", "leads"]


@pytest.mark.parametrize(
    ("said", "shown", "expected"),
    [
        ("A quote.\n\nANSWERED", "A quote.", ("A quote.", True)),
        ("A quote.\r\n**ANSWERED**.\r\n", "A quote.", ("A quote.", True)),
        ("A quote. ANSWERED", "A quote.", ("A quote.", True)),
        ("```\nA quote.\nANSWERED\n```", "A quote.", ("```\nA quote.", True)),
        ("A quote.\nNOT ANSWERED", "A quote.", None),
        ("A quote.\nUNANSWERED", "A quote.", None),
        ("ANSWERED\nA quote.", "A quote.", None),
        ("The call is ANSWERED", "The call is ANSWERED", None),
        ("The states:\n- BUSY\n- ANSWERED", "The states:\n- BUSY\n- ANSWERED\n- FAILED", None),
    ],
)
def test_the_marker_as_models_write_it_and_as_pages_have_it(said, shown, expected):
    assert without_marker(said, shown) == (expected or (said, False))


@given(st.text(max_size=200))
def test_any_answer_loses_at_most_its_marker_and_gives_few_short_keywords(said):
    assert without_marker(f"{said}\nANSWERED", "") == (said.strip(), True)
    keywords = read_keywords(said).split(", ")
    assert len(keywords) <= 10 and max(map(len, keywords)) <= 50


def test_keywords_as_models_write_them():
    said = 'Here are some words:\n1. `--force`\n2. "dry run", **os.path**; dry run.\nI hope that these words will help.'
    assert read_keywords(said) == "--force, dry run, os.path"


async def test_its_keywords_lead_the_model_to_an_answer_that_shares_no_word(start, chat):
    chat.script = eager(NEEDLE, suggests="licence, permit")
    for _ in range(2):
        assert picks_of(await start()(RIDDLE, keywords="")) == [NEEDLE]
    aside, reading = chat.asked
    assert RIDDLE in aside.prompt and "Survey" not in aside.prompt and aside.tokens < 150
    assert aside.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert "chat_template_kwargs" not in reading.body


@pytest.mark.parametrize(("question", "sections"), [("", 40), (TOPIC, 6)])
async def test_keywords_are_not_asked_for_without_a_question_or_for_a_short_page(start, chat, question, sections):
    await start()(question, survey(sections), keywords="")
    assert chat.asked and all(map(has_page, chat.asked))


@pytest.mark.parametrize(
    ("junk", "quoting"),
    [
        ("heron, otter, kelp", eager(NEEDLE)),
        ("heron, otter, kelp", lambda asked: "NONE"),
        ("", eager(NEEDLE)),
        (refusal(400, "No"), eager(NEEDLE)),
        (Stream(["heron"], finish="SAFETY"), eager(NEEDLE)),
    ],
)
async def test_junk_keywords_change_nothing_in_the_reply(start, chat, junk, quoting):
    chat.script = lambda asked: quoting(asked) if has_page(asked) else junk
    _, expected = await start(store=False)(TOPIC)
    chat.asked.clear()
    choice, text = await start()(TOPIC, keywords="")
    assert (text, choice.partial) == (expected, False)
    assert NEEDLE in chat.asked[1].document


async def test_good_keywords_help_even_if_the_model_cannot_quote(start, chat):
    chat.script = lambda asked: "It is nine guineas." if has_page(asked) else "licence, permit"
    choice, text = await start()(RIDDLE, keywords="")
    assert choice.found and NEEDLE in text


async def test_a_reply_names_what_the_model_rejected_and_its_next_call_reads_on(chat, site, make_settings):
    page = f"{survey(needle_at=3)}\n\n{survey(80, None).replace('a', 'o')}\n\n## Money\n\n{FEE}"
    async with Websum(make_settings(base_url=chat.url)) as web:
        chat.script = eager(NEEDLE)
        await web.fetch(site.add("/first.md", survey(), "text/markdown"), context=TOPIC)
        chat.script = eager(FEE)
        rejected = await web.fetch(site.add("/page.md", page, "text/markdown"), context=TOPIC, keywords="permit")
        text = render_text(rejected)
        assert not rejected.passages and "Station 3" in text and "found nothing" in text
        assert FEE in render_text(await web.fetch(**rejected.next.arguments))


async def test_a_model_that_wrote_until_it_was_cut_off_does_not_displace_the_ranker(start, chat):
    """Its first answer quotes nothing at all, as a small model's retelling does not."""
    answers = iter([Stream(["Let me tell you about rivers and their many uses."], finish="length")])
    chat.script = lambda asked: next(answers, f"{max(asked.document.splitlines(), key=len)}\n\nANSWERED")
    choice, text = await start()(TOPIC, survey(), keywords="licence")
    assert choice.picks and choice.ranker_part == "leads" and NEEDLE in text
