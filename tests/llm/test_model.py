import asyncio
import logging
import socket
import threading
import time
from collections import Counter

import pytest

from tests.llm.chat_server import Plain, Stream, in_seconds, refusal
from websum.core.errors import ModelError

KEY = "sk-test-4f9a27c1d8e3"
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}


async def complete(model, prompt="Say hello.", max_tokens=200, seconds=30, **options):
    return (await model.complete(prompt, max_tokens=max_tokens, deadline=in_seconds(seconds), **options)).text


async def failure(model, **options):
    with pytest.raises(ModelError) as raised:
        await complete(model, **options)
    return raised.value


async def test_a_request_is_streamed_at_temperature_zero_and_its_tokens_are_counted(chat, make_model):
    usage = Counter()
    chat.reply_in_turn(Stream(["Hel", "lo"], prompt_tokens=30))
    assert await complete(make_model(usage, api_key=KEY, extra_body={"top_k": 1})) == "Hello"
    (asked,) = chat.asked
    assert (asked.path, asked.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert asked.body.items() >= {"temperature": 0, "stream": True, "top_k": 1, "reasoning_effort": "low"}.items()
    assert usage["model_tokens"] == 37


async def test_extra_fields_win_and_null_removes_one(chat, make_model):
    await complete(make_model(extra_body={"temperature": None, "reasoning_effort": "high"}))
    assert "temperature" not in chat.asked[0].body
    assert chat.asked[0].body["reasoning_effort"] == "high"


async def test_openais_own_variables_do_not_reach_the_server(chat, make_model, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{chat.url}/foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: foreign\nAuthorization: Bearer foreign")
    await complete(make_model())
    assert "foreign" not in str(chat.asked[0])


async def test_a_local_server_is_not_sought_through_a_proxy(chat, make_model, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.origin)
    assert await complete(make_model()) == "NONE"
    assert not site.requests


async def test_a_login_in_the_url_is_sent_as_basic_authentication(chat, make_model):
    await complete(make_model(base_url=chat.url.replace("//", "//user_a:p%40ss@")))
    assert chat.asked[0].headers["authorization"] == "Basic dXNlcl9hOnBAc3M="


async def test_a_redirect_is_not_followed_with_the_key(chat, make_model, site):
    chat.reply_in_turn(Plain(307, "", {"Location": site.add("/elsewhere", "")}))
    assert "307" in (await failure(make_model(api_key=KEY))).message
    assert not site.requests


@pytest.mark.parametrize(
    "reply",
    [
        Stream(["<think>Hm.", "</think>\n", "Hello"]),
        Stream(["The template opened this.</think>Hello"]),
        Stream([{"reasoning_content": "Hm."}, "Hello"]),
        Stream([{"reasoning": "Hm.", "content": None}, "Hello"]),
        Stream(["<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hello"]),
        Stream([{"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hello"}]}]),
        Stream([b": keep-alive", b"data: {}", b'data: {"choices": null}', "Hello", b"data: [DONE]"], finish=None),
        Plain(200, {"choices": [{"message": {"content": "Hello"}}]}),
    ],
)
async def test_the_answer_comes_without_thoughts_in_every_form(chat, make_model, reply):
    chat.reply_in_turn(reply)
    assert await complete(make_model()) == "Hello"


async def test_unicode_line_separators_do_not_break_an_event(chat, make_model):
    chat.reply_in_turn("one\u2028two\x85three")
    assert await complete(make_model()) == "one\u2028two\x85three"


async def test_reasoning_that_eats_the_cap_is_turned_down_and_given_more_room(chat, make_model):
    chat.reply_in_turn(Stream([{"reasoning_content": "Let me see."}], finish="length"), "Hello")
    assert await complete(make_model(model_name="qwen3")) == "Hello"
    first, second = (asked.body for asked in chat.asked)
    assert "reasoning_effort" not in first
    assert (second["reasoning_effort"], second["chat_template_kwargs"]) == ("none", {"enable_thinking": False})
    assert second["max_tokens"] > first["max_tokens"]


async def test_a_model_that_only_ever_reasons_is_an_error(chat, make_model):
    chat.reply_in_turn(Stream(["<think>Let me see."], finish="length"))
    assert (await failure(make_model())).code == "model_only_reasoned"
    assert len(chat.asked) == 2


async def test_rejected_fields_are_learned_once(chat, make_model):
    def picky(asked):
        if "max_tokens" in asked.body:
            return refusal(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in asked.body:
            return refusal(400, "'temperature' does not support 0 with this model.")
        if "stream_options" in asked.body:
            return Plain(422, {"detail": [{"input": asked.body, "loc": ["body", "stream_options"], "msg": "Extra"}]})
        if asked.body["max_completion_tokens"] > 1000:
            return refusal(400, "max_completion_tokens is too large. This model supports at most 1,000 tokens.")
        return "Hello"

    chat.script, model = picky, make_model()
    assert [await complete(model), await complete(model)] == ["Hello", "Hello"]
    assert len(chat.asked) == 6
    assert chat.asked[-1].body.items() >= {"stream": True, "max_completion_tokens": 1000}.items()


async def test_an_operators_own_field_is_never_dropped(chat, make_model):
    chat.script = lambda asked: refusal(400, "Unknown field", param="store") if "store" in asked.body else "Hello"
    assert "WEBSUM_EXTRA_BODY" in (await failure(make_model(extra_body={"store": False}))).hint


async def test_a_refused_response_format_falls_back_for_that_schema_alone(chat, make_model):
    chat.script = lambda asked: refusal(400, "Grammar failed") if "response_format" in asked.body else "{}"
    model = make_model()
    for schema in (SCHEMA, SCHEMA, {"type": "object"}):
        assert await complete(model, json_schema=schema) == "{}"
    formats = [asked.body.get("response_format", {}).get("type") for asked in chat.asked]
    assert formats == ["json_schema", "json_object", None, None, "json_schema", "json_object", None]


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (refusal(401, f"Incorrect API key provided: {KEY[:11]}***{KEY[-4:]}"), "model_unauthorized", 1),
        (refusal(404, f"No such model for Bearer {KEY}"), "model_not_found", 1),
        (refusal(500, f"Crashed on {KEY}"), "model_failed", 3),
        (Plain(429, {"error": KEY}, {"Retry-After": "3600"}), "model_rate_limited", 1),
        (Plain(200, {"error": f"Unexpected endpoint {KEY}"}), "model_failed", 1),
        (Plain(200, "<html>A web UI</html>"), "model_failed", 1),
        (Stream(["Hel", b'data: {"error": {"message": "Out of memory"}}']), "model_failed", 1),
        (Stream([b"data: Out of memory"]), "model_failed", 1),
        (Stream([], finish=None), "model_failed", 3),
        (Plain(200, "data: {}\n\n", {"Content-Type": "text/event-stream", "Content-Length": 99}), "model_failed", 3),
    ],
)
async def test_a_failure_is_named_without_the_servers_words(chat, make_model, caplog, reply, code, requests):
    caplog.set_level(logging.DEBUG)
    chat.reply_in_turn(reply)
    model = make_model(api_key=KEY)
    error = await failure(model)
    assert (error.code, len(chat.asked)) == (code, requests)
    assert error.hint
    for told in (str(error), caplog.text, model.last_complaint):
        assert KEY[:11] not in told
        assert KEY[-4:] not in told


async def test_retry_after_is_honoured(chat, make_model):
    chat.reply_in_turn(Plain(429, {}, {"Retry-After": "0.2"}), "Hello")
    started = time.monotonic()
    assert await complete(make_model()) == "Hello"
    assert time.monotonic() - started >= 0.2


async def test_a_failing_server_gets_one_try_a_call_and_serves_as_soon_as_it_recovers(chat, make_model):
    chat.reply_in_turn(refusal(503, "Busy"))
    model = make_model()
    await failure(model)
    await failure(model)
    assert len(chat.asked) == 4
    chat.reply_in_turn("Hello")
    assert await complete(model) == "Hello"


async def test_a_closed_port_is_unreachable(make_model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        error = await failure(make_model(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}"))
    assert (error.code, error.retryable) == ("model_unreachable", True)


async def test_a_silent_server_is_not_waited_for_again_except_by_a_far_more_patient_call(chat, make_model):
    chat.reply_in_turn(Stream([60]), "Hello")
    model = make_model()
    await model.window()
    assert (await failure(model, seconds=1)).code == "model_timeout"
    assert (await failure(model, seconds=1)).code == "model_resting"
    assert len(chat.asked) == 1
    assert await complete(model, seconds=60) == "Hello"


async def test_what_was_written_counts_when_time_runs_out(chat, make_model):
    chat.reply_in_turn(Stream(["First quote.", 60, "Second quote."]))
    model = make_model()
    await model.window()
    answer = await model.ask("Quote.", max_tokens=100, deadline=in_seconds(1.5))
    assert (answer.text, answer.finish) == ("First quote.", "time")


@pytest.mark.parametrize(
    ("steps", "finish"),
    [
        (["The same line, again and again.\n", 0.002] * 5000, "loop"),
        ([step for number in range(5000) for step in (f"Line {number} is a new one.\n", 0.002)], "length"),
    ],
)
async def test_a_model_that_loops_or_ignores_its_cap_is_hung_up_on(chat, make_model, steps, finish):
    chat.reply_in_turn(Stream(steps))
    answer = await make_model().ask("Quote.", max_tokens=400, deadline=in_seconds(30))
    assert answer.finish == finish
    assert len(answer.text) < 2000
    assert await asyncio.to_thread(chat.asked[0].abandoned.wait, 10)


async def test_cancelling_hangs_up_and_frees_the_turn(chat, make_model):
    chat.reply_in_turn(Stream([b": still reading", 0.01] * 3000), "Hello")
    model = make_model()
    call = asyncio.create_task(complete(model))
    await asyncio.to_thread(chat.was_asked.wait, 30)
    call.cancel()
    assert await asyncio.to_thread(chat.asked[0].abandoned.wait, 10)
    assert await complete(model) == "Hello"


async def test_requests_go_one_at_a_time_unless_told_otherwise(chat, make_model):
    running, most = [], []

    def count(asked):
        running.append(asked)
        most.append(len(running))
        time.sleep(0.05)
        running.pop()
        return "Hello"

    chat.script, model = count, make_model()
    await asyncio.gather(*(complete(model) for _ in range(3)))
    assert most == [1, 1, 1]

    together = threading.Barrier(3, timeout=10)
    chat.script, model = lambda asked: str(together.wait()), make_model(model_parallel=3)
    assert sorted(await asyncio.gather(*(complete(model) for _ in range(3)))) == ["0", "1", "2"]


async def test_warming_sends_nothing(chat, make_model):
    model = make_model()
    model.warm()
    await model.aclose()
    assert chat.asked == chat.looked_up == []
