import pytest

from tests.llm.chat_server import Plain, refusal
from websum.llm.diagnosis import SAMPLE_ANSWER, diagnose_model


async def findings_of(model):
    findings = await diagnose_model(model)
    assert all(finding.fix for finding in findings if finding.status != "ok")
    return {finding.name: finding for finding in findings}


async def test_a_sound_model_passes_every_check(chat, make_model):
    chat.pages["/v1/models"] = {"data": [{"id": "/models/a.gguf", "meta": {"n_ctx": 32768}}]}
    chat.script = lambda asked: SAMPLE_ANSWER if SAMPLE_ANSWER in asked.document else "NONE"
    findings = await findings_of(make_model())
    assert {findings[f"model {name}"].status for name in ("server", "name", "window", "quoting")} == {"ok"}
    assert "32,768" in findings["model window"].detail
    assert "tokens a second" in findings["model speed"].detail


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (lambda asked: "Members may keep a book ... while another member is waiting.", "ok"),
        (lambda asked: "For 21 days.", "warn"),
        (lambda asked: asked.document, "warn"),
        (lambda asked: "Books!", "fail"),
    ],
)
async def test_quoting_is_judged(chat, make_model, script, status):
    chat.script = script
    assert (await findings_of(make_model()))["model quoting"].status == status


async def test_an_unlisted_model_comes_with_the_names_to_choose_from(chat, make_model):
    chat.pages["/v1/models"] = {"data": [{"id": "qwen3:8b"}, {"id": "gemma3:4b"}]}
    chat.reply_in_turn(refusal(404, "model not found, try pulling it first"))
    findings = await findings_of(make_model())
    assert "qwen3:8b, gemma3:4b" in findings["model name"].fix
    assert "try pulling it" in findings["model answer"].detail
    assert findings["model window"].status == "warn"


async def test_a_refused_key_ends_the_checks_and_is_not_shown(chat, make_model):
    chat.reply_in_turn(Plain(401, {"error": "Wrong key: sk-test-4f9a27c1"}))
    (finding,) = (await findings_of(make_model(api_key="sk-test-4f9a27c1"))).values()
    assert (finding.status, finding.fix) == ("fail", "Set WEBSUM_API_KEY to a valid one.")
    assert "4f9a" not in finding.detail
