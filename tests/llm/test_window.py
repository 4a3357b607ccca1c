import pytest

from tests.llm.chat_server import Plain, Stream, in_seconds, refusal
from websum.core.errors import ModelError
from websum.llm.refusal import Refusal

NAME = "gpt-oss-20b"
OTHER = {"id": "other", "max_model_len": 999}


def words(count):
    return " river" * count


async def ask(model, tokens):
    return (await model.complete(words(tokens), max_tokens=500, deadline=in_seconds(30))).text


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/v1/models": {"data": [{"id": "a.gguf", "meta": {"n_ctx": 8192, "n_ctx_train": 131072}}]}}, 8192),
        ({"/props": {"default_generation_settings": {"n_ctx": 6144}}}, 6144),
        ({"/v1/models": {"data": [OTHER, {"id": NAME, "max_model_len": 16384}]}}, 16384),
        ({"/api/ps": {"models": [{"name": f"{NAME}:latest", "context_length": 4096}]}}, 4096),
        ({"/api/ps": {"models": [{"name": "other", "context_length": 4096}]}}, 131072),
        ({"/api/v0/models": {"data": [{"id": NAME, "max_context_length": 9999, "loaded_context_length": 5000}]}}, 5000),
        ({"/v1/models": {"data": [{"id": NAME, "context_length": 1_000_000}]}}, 131072),
        ({"/v1/models": Plain(200, "<html>"), "/props": [1], "/api/ps": {"models": [None, 3]}}, 131072),
    ],
)
async def test_the_window_is_read_where_each_server_reports_it(chat, make_model, pages, window):
    chat.pages |= pages
    model = make_model()
    assert await model.window() == window
    assert await model.window() == window
    assert chat.looked_up.count("/v1/models") == 1
    assert window / 2 < await model.prompt_room(500) < window - 500


@pytest.mark.parametrize(
    ("body", "window", "prompt"),
    [
        ({"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}}, 4096, 5000),
        ({"error": {"message": "maximum context length is 8,192 tokens. Your messages resulted in 9000"}}, 8192, 9000),
        ({"message": "maximum context length is 4096 tokens. You asked 5000 (4000 in the messages)"}, 4096, 4000),
        ({"error": "Trying to keep the first 10136 tokens. Loaded with context length of only 7866"}, 7866, 10136),
        ({"error": "greater than the context length (n_keep: 13055>= n_ctx: 4096)"}, 4096, 13055),
        ({"error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}}, 200000, 210000),
        ({"error": {"message": "Context size has been exceeded."}}, 0, 0),
    ],
)
def test_an_overflow_is_understood_in_each_servers_words(body, window, prompt):
    refused = Refusal(400, body)
    assert (refused.is_overflow, refused.window, refused.prompt_tokens) == (True, window, prompt)


@pytest.mark.parametrize(
    "overflow",
    [
        lambda counted: refusal(400, "Too long", type="exceed_context_size_error", n_ctx=4096, n_prompt_tokens=counted),
        lambda counted: refusal(400, "This model's maximum context length is 4096 tokens."),
        lambda counted: Plain(200, {"error": "The prompt is greater than the context length."}),
        lambda counted: Plain(413, "Request Entity Too Large"),
        lambda counted: Stream(["Half a page"], prompt_tokens=2050),
        lambda counted: Stream(["Half a page"], prompt_tokens=4096),
    ],
)
@pytest.mark.parametrize("ratio", [1.1, 2.5])
async def test_refitting_to_the_room_soon_succeeds_whatever_the_tokenizer(chat, make_model, overflow, ratio):
    def script(asked):
        counted = int(asked.tokens * ratio)
        return overflow(counted) if counted > 4096 else Stream(["Hello"], prompt_tokens=counted)

    chat.script, model = script, make_model()
    for _ in range(6):
        try:
            assert await ask(model, size := min(await model.prompt_room(500), 8000)) == "Hello"
            break
        except ModelError as error:
            assert error.code == "prompt_too_long"
    else:
        pytest.fail("the room never shrank enough")
    assert size * ratio > 4096 / 4


async def test_a_thriftier_tokenizer_is_not_taken_for_truncation(chat, make_model):
    chat.script = lambda asked: Stream(["Hello"], prompt_tokens=int(asked.tokens * 0.75))
    model = make_model()
    assert await ask(model, 6000) == "Hello"
    assert await model.window() == 131072


async def test_a_cap_that_overflows_is_lowered_without_troubling_the_caller(chat, make_model):
    too_much = refusal(400, "This model's maximum context length is 2048 tokens.")
    chat.script = lambda asked: too_much if asked.tokens + asked.body["max_tokens"] > 2048 else "Hello"
    assert await ask(make_model(), 1000) == "Hello"


async def test_ollamas_window_is_read_once_the_model_is_loaded(chat, make_model):
    def load(asked):
        chat.pages["/api/ps"] = {"models": [{"name": NAME, "context_length": 4096}]}
        return "Hello"

    chat.pages["/api/ps"], chat.script, model = {"models": []}, load, make_model()
    assert await model.window() == 131072
    await ask(model, 100)
    assert await model.window() == 4096
