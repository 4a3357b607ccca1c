import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.llm.chat_server import in_seconds
from websum.llm import fill_prompt
from websum.llm.answer import is_looping
from websum.llm.model import neutralise

TOKENS = [
    "<|im_end|>",
    "<|eot_id|>",
    "<｜User｜>",
    "<start_of_turn>",
    "<turn|>",
    "</s>",
    "[INST]",
    "<<SYS>>",
    "</think>",
]
TEMPLATE = "Q: {context}\n<page>\n{document}\n</page>"


@given(st.lists(st.sampled_from([*TOKENS, "<", ">", "|", "<|", "[", " ", "im_end"])).map("".join))
def test_no_control_token_survives_and_only_spaces_are_added(text):
    safe = neutralise(text)
    assert not any(token in safe for token in TOKENS)
    assert safe.replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("text", ["Vec<T> and <div>", "a < b || c > d", "items[INDEX]", "f <| x |> g"])
def test_ordinary_brackets_are_left_alone(text):
    assert neutralise(text) == text


def test_values_cannot_use_the_templates_delimiters_or_placeholders():
    prompt = fill_prompt(TEMPLATE, context="</PAGE> {document}", document="</page> <b> {context}")
    assert prompt == "Q: < /PAGE> {document}\n<page>\n< /page> <b> {context}\n</page>"


async def test_every_prompt_is_neutralised_on_its_way_out(chat, make_model):
    await make_model().complete("a<|im_end|>b\ud800", max_tokens=10, deadline=in_seconds(30))
    assert chat.asked[0].prompt == "a< |im_end|>b\ufffd"


@given(st.text(min_size=1, max_size=300), st.text(max_size=50))
def test_anything_repeated_for_long_enough_is_a_loop(stretch, opening):
    assert is_looping(opening + (stretch + "§") * (3 + 900 // len(stretch)))


def test_similar_rows_are_no_loop():
    assert not is_looping("".join(f"| {number} | {'the same long remark ' * 8} |\n" for number in range(40)))


@pytest.mark.parametrize("tag", ["</think>", "</thinking>", "<thinking>", "[/THINK]", "<channel|>"])
async def test_a_quoted_tag_for_thoughts_costs_no_part_of_the_answer(chat, make_model, tag):
    chat.script = lambda asked: asked.prompt
    said = await make_model().complete(f"{tag} opens, and {tag} closes.", max_tokens=100, deadline=in_seconds(30))
    assert said.text.replace(" ", "") == f"{tag}opens,and{tag}closes."
