"""What one call may cost, and what it does without the model."""

import time

import pytest

from tests.excerpt.conftest import picks_of
from tests.excerpt.pages import NEEDLE, RIDDLE, TOPIC, faithful, shown_to, survey
from tests.llm.chat_server import Stream
from websum import Settings, Websum
from websum.core.render import render_text
from websum.llm.capacity import Pace, Speed
from websum.llm.diagnosis import diagnose_model
from websum.services import Services


@pytest.mark.parametrize("parallel", [1, 3])
async def test_a_call_sends_no_more_than_the_limit_and_a_repeat_sends_nothing(start, chat, monkeypatch, parallel):
    monkeypatch.setattr("websum.excerpt.model.reading.MAX_SENT_TOKENS", 6000)
    for _ in range(2):
        choice, _ = await start(model_parallel=parallel)(RIDDLE, keywords="")
        assert 5000 < sum(asked.tokens for asked in chat.asked) <= 6000
        assert "at most 6,000 tokens" in choice.notes[0] and not choice.partial


async def test_the_main_points_at_the_limit_are_not_asked_for_twice(start, chat):
    for _ in range(2):
        choice, _ = await start(model_input_tokens=600)("")
        assert "WEBSUM_MODEL_INPUT_TOKENS" in choice.notes[0] and 300 < len(shown_to(chat).split()) < 600


async def test_the_operators_limit_may_be_higher(start, chat, monkeypatch):
    monkeypatch.setattr("websum.excerpt.model.reading.MAX_SENT_TOKENS", 3000)
    chat.script = faithful
    assert picks_of(await start(model_input_tokens=50_000)(RIDDLE)) == [NEEDLE]


async def test_a_filtered_answer_is_partial_and_is_not_saved(start, chat):
    chat.reply_in_turn("NONE", Stream([NEEDLE[:40]], finish="content_filter"))
    choice, text = await start()(TOPIC)
    assert choice.partial and "content filter" in choice.notes[0] and NEEDLE in text
    chat.asked.clear()
    chat.script = faithful
    assert [pick.text for pick in (await start()(TOPIC))[0].picks] == [NEEDLE]


async def test_a_stray_base_url_gets_nothing_and_costs_only_a_note(site, monkeypatch):
    for name, value in {"BASE_URL": site.origin, "API_KEY": "shop-key", "WEBSUM_ALLOW_PRIVATE": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    async with Websum(Settings.load()) as web:
        result = await web.fetch(site.add("/page.md", survey(), "text/markdown"), context=TOPIC)
    assert result.status == "success"
    assert NEEDLE in render_text(result) and "WEBSUM_BASE_URL" in render_text(result)
    assert {request.path for request in site.requests} == {"/page.md", "/v1/models"}
    assert not any("Authorization" in request.headers for request in site.requests)


@pytest.fixture
async def seen_slow(chat, make_settings, monkeypatch):
    """An earlier run has seen the model read 35 tokens a second."""
    answered, services = Pace.answered, Services(make_settings(base_url=chat.url))
    with monkeypatch.context() as patch:
        patch.setattr(Pace, "answered", lambda pace, tokens, *_: answered(pace, tokens, tokens / 35, 30, 4))
        await diagnose_model(services.model)
    await services.aclose()
    chat.asked.clear()
    chat.script = faithful


async def test_a_model_seen_to_be_too_slow_is_asked_only_by_a_patient_call(seen_slow, start, chat):
    choice, text = await start()(TOPIC, seconds=25, keywords="")
    assert (chat.asked, choice.partial, choice.chooser) == ([], True, "the built-in ranker")
    assert "SUMMARIZER_TIMEOUT" in choice.notes[0] and NEEDLE in text
    assert (await start()(TOPIC, seconds=600))[0].picks


async def test_another_model_behind_the_same_name_starts_afresh(seen_slow, start, chat):
    chat.pages["/v1/models"] = {"data": [{"id": "smaller.gguf"}]}
    assert (await start()(TOPIC, seconds=25))[0].picks


async def test_the_doctor_measures_anew(seen_slow, start, chat, make_settings):
    services = Services(make_settings(base_url=chat.url))
    await diagnose_model(services.model)
    await services.aclose()
    assert (await start()(TOPIC, seconds=25))[0].picks


def test_silence_keeps_an_equally_hurried_run_from_waiting_but_not_for_long(monkeypatch):
    first, later = Pace(), Pace()
    first.fell_silent(first.affordable(23, 250), 23)
    later.speed = Speed.from_text(first.speed.as_text())
    assert 23 < later.seconds_for(850) < 60
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert later.seconds_for(850) == 0
    assert later.affordable(23, 250) < 23 * 30  # The next try is small enough to be measured.


def test_a_tiny_request_or_one_stall_does_not_condemn_a_fast_model():
    pace = Pace()
    pace.answered(100, 5, 10, 0.1)
    assert pace.seconds_for(850) == 0
    pace.answered(2000, 1, 10, 0.1)
    pace.fell_silent(1750, 23)
    assert 0 < pace.seconds_for(850) < 10


async def test_several_urls_share_the_limit(chat, site, make_settings, monkeypatch):
    monkeypatch.setattr("websum.excerpt.model.reading.MAX_SENT_TOKENS", 6000)
    urls = [site.add(f"/{n}.md", f"Copy {n}.\n\n{survey()}", "text/markdown") for n in range(3)]
    async with Websum(make_settings(base_url=chat.url)) as web:
        await web.fetch(urls, context=TOPIC, keywords="permit")
    assert 4000 < sum(asked.tokens for asked in chat.asked) <= 6000
    assert sum(NEEDLE in asked.prompt for asked in chat.asked) == 3
