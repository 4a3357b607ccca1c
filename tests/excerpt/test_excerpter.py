import asyncio
import re
import subprocess
import sys

import pytest

from tests.excerpt.conftest import picks_of
from tests.excerpt.pages import NEEDLE, RIDDLE, TOPIC, faithful, shown_to, survey
from tests.llm.chat_server import Stream, refusal
from tests.mcp_client import connect


async def test_without_a_model_the_ranker_chooses(start, chat):
    for choose, options in ((start(base_url=None), {}), (start(), {"use_model": False})):
        choice, text = await choose(TOPIC, **options)
        assert (choice.chooser, choice.notes, choice.partial) == ("the built-in ranker", (), False)
        assert NEEDLE in text
        assert not (await choose("", **options))[0].found
    assert not chat.asked


def test_openai_is_not_imported_until_a_request_is_made():
    code = "import sys, websum.excerpt, websum.llm.diagnosis, websum.tools.extract; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_the_model_sees_each_paragraph_once_and_its_pick_comes_as_its_entry(start, chat):
    chat.script, reports = faithful, []
    choice, text = await start()(RIDDLE, progress=lambda *report: reports.append(report))
    assert (choice.chooser, choice.notes) == ("the model", ("The model read all of the page.",))
    assert NEEDLE in text and re.findall(r"Station \d+", text) == ["Station 33"]
    shown = shown_to(chat)
    assert all(shown.count(part) == 1 for part in survey().split("\n\n") if not part.startswith("#"))
    assert len({asked.prompt.partition("<DOCUMENT_START>")[0] for asked in chat.asked}) == 1
    assert len(reports) == len(chat.asked) > 1


async def test_the_likeliest_part_goes_first_in_a_small_request_under_its_heading(start, chat):
    chat.script = faithful
    await start()(TOPIC)
    assert NEEDLE in chat.asked[0].document
    assert "Station 33" in chat.asked[0].document
    assert chat.asked[0].tokens <= 2000


async def test_link_targets_rules_and_encoded_data_are_not_sent(start, chat):
    await start()(TOPIC, survey(needle=f"See [the form](https://example.com/form) {'=' * 70} {'QUJD' * 100} now."))
    assert "See the form === … now." in shown_to(chat)


async def test_a_dropped_not_is_restored(start, chat):
    chat.script = lambda asked: faithful(asked).replace("Permit holders must not ", "")
    assert picks_of(await start()(RIDDLE)) == [NEEDLE]


async def test_a_model_that_fills_the_reply_with_filler_is_stopped_and_cannot_lose_the_rankers_best(start, chat):
    chat.script = lambda asked: asked.document.replace(NEEDLE, "")
    choice, text = await start()(TOPIC)
    assert NEEDLE in text
    assert (len(chat.asked), choice.partial, choice.chooser) == (1, False, "the model and the built-in ranker")
    assert "filled the reply" in choice.notes[0]


async def test_room_that_the_model_leaves_is_mostly_not_spent(start, chat):
    chat.script = faithful
    _, by_model = await start()("heron and sluice", budget=2000)
    _, by_ranker = await start(base_url=None)("heron and sluice", budget=2000)
    assert NEEDLE in by_model
    assert len(by_model) <= min(len(by_ranker), 4 * 2000 / 3)


async def test_main_points_come_from_the_whole_page(start, chat):
    chat.script = lambda asked: Stream([f"{part}\n\n" for part in asked.document.split("\n\n")])
    choice, _ = await start(max_context_length=4096)("")
    assert "main points" in chat.asked[0].prompt
    assert max(pick.start for pick in choice.picks) > len(survey()) * 0.7


@pytest.mark.parametrize(
    ("reply", "partial", "note"),
    [
        ("NONE", False, "found nothing"),
        ("It is nine guineas.", False, "quoted nothing"),
        (refusal(401, ""), True, "401"),
    ],
)
async def test_the_ranker_serves_with_a_note_when_the_model_does_not(start, chat, reply, partial, note):
    chat.reply_in_turn(reply)
    choice, text = await start()(TOPIC)
    assert (choice.chooser, choice.partial) == ("the built-in ranker", partial)
    assert note in choice.notes[0]
    assert NEEDLE in text


async def test_picks_outlive_a_later_failure(start, chat):
    chat.reply_in_turn(NEEDLE, refusal(401, ""))
    choice, _ = await start()(TOPIC)
    assert ([pick.text for pick in choice.picks], choice.partial) == ([NEEDLE], True)
    assert "% of the page, then failed" in choice.notes[0]


async def test_a_window_too_small_for_the_question_is_a_note(start, chat):
    choice, text = await start(max_context_length=512)(f"{TOPIC} " * 100)
    assert "window of 512 tokens" in choice.notes[0]
    assert NEEDLE in text
    assert not chat.asked


async def test_a_failing_semantic_tier_costs_only_a_note(start, chat, site):
    chat.script = faithful
    choice, text = await start(rerank_url=site.add("/v1/rerank", "Down", status=400))(TOPIC)
    assert (choice.partial, len(choice.notes), choice.chooser) == (True, 2, "the model")
    assert NEEDLE in text


async def test_the_input_limit_holds_and_is_no_failure(start, chat):
    chat.script = faithful
    choice, text = await start(model_input_tokens=600, model_parallel=4)(TOPIC)
    assert 300 < len(shown_to(chat).split()) < 600
    assert NEEDLE in text
    assert "WEBSUM_MODEL_INPUT_TOKENS" in choice.notes[0]
    assert not choice.partial


async def test_parallel_requests_read_everything_once(start, chat):
    chat.script = faithful
    choice, text = await start(model_parallel=4, max_context_length=2048)(RIDDLE)
    assert (NEEDLE in text, choice.is_complete, shown_to(chat).count(NEEDLE)) == (True, True, 1)


async def test_two_calls_take_turns(start, chat):
    chat.script = lambda asked: Stream([0.05, "NONE"])
    choose = start(max_context_length=3000)
    await asyncio.gather(choose("first question"), choose("second question"))
    turns = "".join("a" if "first question" in asked.prompt else "b" for asked in chat.asked)
    assert "abab" in turns


async def test_a_repeated_question_costs_no_request_even_after_a_restart(start, chat):
    chat.script = faithful
    pages = (survey(10, None), survey(12, 11))
    first, _ = await start()(RIDDLE, *pages)
    chat.asked.clear()
    again, text = await start()(f"  {RIDDLE} ", *pages)
    assert (chat.asked, picks_of((again, text)), again.notes) == ([], [NEEDLE], first.notes)


async def test_any_change_to_what_was_asked_is_asked_anew(start, chat, tmp_path):
    chat.script, page = faithful, survey(4, 2)
    (tmp_path / "prompt.md").write_text("<DOCUMENT_START>{document}<DOCUMENT_END>")
    choose = start()
    calls = [
        lambda: choose(RIDDLE, page),
        lambda: choose(TOPIC, page),
        lambda: choose(RIDDLE, page, budget=500),
        lambda: start(model_name="another")(RIDDLE, page),
        lambda: start(prompt_file=tmp_path / "prompt.md")(RIDDLE, page),
        lambda: choose(RIDDLE, f"A new version.\n\n{page}"),
    ]
    for call in calls:
        chat.asked.clear()
        assert NEEDLE in (await call())[1]
        assert chat.asked


@pytest.mark.parametrize("reply", [refusal(401, ""), "It is nine guineas.", ""])
async def test_a_fallback_is_not_remembered(start, chat, reply):
    choose = start()
    chat.reply_in_turn(reply)
    assert not (await choose(RIDDLE))[0].found
    chat.script = faithful
    assert picks_of(await choose(RIDDLE)) == [NEEDLE]


async def test_a_call_cut_short_keeps_its_quotes_and_the_next_reads_on(start, chat):
    choose, page = start(), survey()
    opening = page.split("\n\n")[2]
    chat.script = lambda asked: opening if len(chat.asked) == 1 else Stream(["Let me see.", 60])
    choice, text = await choose(RIDDLE, seconds=3)
    assert opening in text
    assert choice.partial
    assert "ran out of time" in choice.notes[0]

    chat.asked.clear()
    chat.script = faithful
    choice, text = await choose(RIDDLE)
    assert (picks_of((choice, text)), choice.partial, choice.is_complete) == ([opening, NEEDLE], False, True)
    assert opening not in shown_to(chat)


async def test_a_cancelled_mcp_call_stops_the_model(chat, site, make_settings):
    chat.reply_in_turn("NONE", Stream([b": still reading", 0.01] * 6000))
    arguments = {"url": site.add("/page.md", survey(), "text/markdown"), "context": TOPIC, "keywords": "permit"}
    async with connect(make_settings(base_url=chat.url)) as client:
        call = asyncio.create_task(client.call_tool("fetch_url", arguments))
        while len(chat.asked) < 2 and not call.done():  # noqa: ASYNC110  The server is another thread's.
            await asyncio.sleep(0.02)
        call.cancel()
        assert await asyncio.to_thread(chat.asked[1].abandoned.wait, 20)
    assert len(chat.asked) == 2


async def test_a_server_that_calls_every_prompt_too_long_is_soon_given_up(start, chat):
    chat.reply_in_turn(refusal(500, "Context size has been exceeded."))
    choice, text = await start()(TOPIC)
    assert (choice.partial, NEEDLE in text) == (True, True)
    assert len(chat.asked) < 12
