"""Against a real llama-server. Any chat model will do: a weak one shows that it cannot cost the caller the page."""

import asyncio
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.llm.chat_server import in_seconds
from tests.mcp_client import connect_stdio, fenced, text_of
from websum.llm import Model
from websum.text.tokens import count_tokens

BASE_URL = os.environ.get("WEBSUM_TEST_BASE_URL")
PAGE = Path("/usr/share/doc/python3-doc/html/library/os.html")

pytestmark = [pytest.mark.llama, pytest.mark.skipif(not BASE_URL, reason="needs WEBSUM_TEST_BASE_URL")]


async def ignore_progress(*report):
    pass


@pytest.mark.manual
@pytest.mark.skipif(not PAGE.exists(), reason="needs Debian's python3-doc")
async def test_a_long_manual_page_comes_back_within_budget_with_the_passage(site):
    url = site.add("/os.html", await asyncio.to_thread(PAGE.read_bytes))
    arguments = {"url": url, "context": "How do I get the number of CPUs?"}
    limits = {"MAX_TOKENS": "600", "SUMMARIZER_TIMEOUT": "90", "WEBSUM_MODEL_INPUT_TOKENS": "500"}
    async with connect_stdio(BASE_URL=BASE_URL, **limits) as client:
        reply = await client.call_tool("fetch_url", arguments, progress_callback=ignore_progress)
    text = text_of(reply)
    assert not reply.is_error
    assert count_tokens(text) <= 600
    assert "Return the number of" in fenced(text)
    assert "cpu_count" in fenced(text)
    assert re.search(r"The model (read|ran out of time after reading) \d+% of the page", text)


async def test_the_server_reports_its_window_and_keeps_to_a_schema(make_settings):
    model = Model(make_settings(base_url=BASE_URL, max_context_length=10**9), Counter())
    schema = {"type": "object", "properties": {"wet": {"type": "boolean"}}, "required": ["wet"]}
    try:
        assert await model.window() < 10**9
        said = await model.complete(
            "Is water wet?",
            max_tokens=200,
            deadline=in_seconds(120),
            json_schema=schema | {"additionalProperties": False},
        )
    finally:
        await model.aclose()
    assert isinstance(json.loads(said.text)["wet"], bool)
