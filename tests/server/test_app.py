import asyncio
import json
import threading
from pathlib import Path

import httpx
import pytest
from mcp import MCPError
from mcp.types import Implementation

from tests.mcp_client import connect, text_of
from tests.site import Response
from websum import Result, Websum, __version__
from websum.core.errors import SettingsError
from websum.server import create_server
from websum.settings import Settings, variable_names
from websum.text.tokens import count_tokens
from websum.tools import MARKET_TOOLS, WEB_TOOLS, load_tool

ROOT = Path(__file__).parents[2]
SAMPLE = (ROOT / "examples/sample.html").read_bytes()


async def test_by_default_one_tool_in_under_600_tokens(make_settings):
    async with connect(make_settings()) as client:
        (tool,) = (await client.list_tools()).tools
        listing = json.dumps(tool.model_dump(by_alias=True, exclude_none=True)) + client.instructions
        assert client.server_capabilities.resources is None and client.server_capabilities.prompts is None
    assert tool.name == "fetch_url" and tool.annotations.read_only_hint
    assert tool.meta["anthropic/alwaysLoad"] is True and tool.meta["anthropic/maxResultSizeChars"] > 50_000
    assert not {"prompt", "query", "timeout"} & tool.input_schema["properties"].keys()
    assert count_tokens(listing) < 600


async def test_every_schema_is_flat_enough_for_a_grammar(make_settings):
    async with connect(make_settings(tools="all, markets")) as client:
        tools = (await client.list_tools()).tools
        assert len(client.instructions.encode()) < 2000
    assert [tool.name for tool in tools] == [*WEB_TOOLS, *MARKET_TOOLS]
    for tool in tools:
        for name, entry in tool.input_schema["properties"].items():
            assert {"type"} <= entry.keys() <= {"type", "description", "enum", "items"}, (tool.name, name)


@pytest.mark.parametrize("tool", [*WEB_TOOLS, *MARKET_TOOLS])
def test_every_argument_is_described(tool):
    properties = load_tool(tool).arguments.flat_schema(with_unlisted=True)["properties"]
    assert [name for name, entry in properties.items() if not entry.get("description")] == []


async def test_instructions_mention_only_the_tools_that_are_on(make_settings):
    async with connect(make_settings(tools="Map-Site")) as client:
        assert "map_site" in client.instructions
        assert not any(name in client.instructions for name in ("fetch_url", "research", "crawl", "market"))


async def test_the_operator_replaces_or_drops_the_instructions(make_settings, tmp_path):
    file = tmp_path / "instructions.md"
    file.write_bytes("Be brief.\r\n".encode("utf-8-sig"))
    async with connect(make_settings(instructions_file=file)) as client:
        assert client.instructions == "Be brief."
    async with connect(make_settings(instructions=False)) as client:
        assert not client.instructions


async def test_an_alias_is_used_everywhere(make_settings, site):
    async with connect(make_settings(tool_alias="webfetch")) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["webfetch"]
        text = text_of(await client.call_tool("webfetch", {"url": site.add("/", SAMPLE), "max_tokens": 300}))
        assert "webfetch(url=" in text and "fetch_url" not in text + client.instructions


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tools": "reserch"}, "Did you mean research"),
        ({"tools": "all", "tool_alias": "search"}, "WEBSUM_TOOL_ALIAS"),
        ({"tools": "markets", "market_disabled": "edger"}, "WEBSUM_MARKET_DISABLED"),
        ({"tools": "status", "market_disabled": "edger"}, "WEBSUM_MARKET_DISABLED"),
        ({"tools": "research", "search_providers": "ddgs,brave"}, "WEBSUM_BRAVE_API_KEY"),
    ],
)
def test_a_bad_setting_stops_start_up(make_settings, changes, words):
    with pytest.raises(SettingsError, match=words):
        create_server(make_settings(**changes))


async def test_a_tool_that_is_off_is_an_error_that_says_so(make_settings):
    async with connect(make_settings()) as client:
        with pytest.raises(MCPError, match="WEBSUM_TOOLS") as refusal:
            await client.call_tool("crawl", {})
    assert refusal.value.code == -32602


@pytest.mark.parametrize("structured", ["off", "slim", "full"])
async def test_structured_content_is_opt_in_and_holds_the_content(make_settings, site, structured):
    async with connect(make_settings(structured=structured)) as client:
        result = await client.call_tool("fetch_url", {"url": site.add("/", SAMPLE)})
    if structured == "off":
        assert result.structured_content is None
    else:
        assert "retried up to 5 times" in result.structured_content["passages"][0]["text"]
        assert ("timings" in result.structured_content) == (structured == "full")


async def test_max_uses_is_an_in_band_error_and_status_counts(make_settings, site):
    arguments = {"url": site.add("/", SAMPLE), "context": "retries", "max_tokens": 300}
    async with connect(make_settings(max_uses=2, tools="fetch_url,status")) as client:
        results = [await client.call_tool("fetch_url", arguments) for _ in range(3)]
        status = text_of(await client.call_tool("status", {}))
    assert [result.is_error for result in results] == [False, False, True]
    assert "WEBSUM_MAX_USES" in text_of(results[2])
    assert "used=2, left=0" in status and "documents=1" in status and "page tokens saved: 1" in status


async def test_status_shows_no_secret(make_settings):
    settings = make_settings(
        tools="status,markets",
        structured="full",
        base_url="http://me:SECRET-1@127.0.0.1:9/v1",
        api_key="SECRET-2",
        host_headers={"a.org": {"Cookie": "SECRET-3"}},
        extra_body={"key": "SECRET-4"},
        browser_cdp_url="ws://a.org/?token=SECRET-5",
        contact_email="SECRET-6@a.org",
        brave_api_key="SECRET-7",
    )
    async with connect(settings) as client:
        result = await client.call_tool("status", {})
    assert "SECRET" not in result.model_dump_json()
    assert all(words in text_of(result) for words in ("the model gpt-oss-20b", "providers: brave", "edgar | open"))


async def test_prompts_follow_their_tools(make_settings):
    async with connect(make_settings(tools="research")) as client:
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["research"]
    async with connect(make_settings(tools="all")) as client:
        prompt = await client.get_prompt("verify_claim", {"claim": "Weirs {context} hum."})
        assert "claim: Weirs {context} hum.\nContext: none given" in prompt.messages[0].content.text
        with pytest.raises(MCPError, match="topic"):
            await client.get_prompt("research", {})


async def test_a_crash_is_logged_and_the_caller_gets_no_traceback(make_settings, caplog):
    def broken(request):
        raise ZeroDivisionError("private detail")

    async with connect(make_settings(), httpx.MockTransport(broken)) as client:
        result = await client.call_tool("fetch_url", {"url": "http://127.0.0.1/"})
    assert result.is_error and "ZeroDivisionError" in text_of(result) and "private detail" not in text_of(result)
    assert "private detail" in caplog.text


async def test_progress_comes_while_the_caller_waits(make_settings, site):
    heard, messages = threading.Event(), []

    async def on_progress(progress, total, message):
        messages.append(message)
        heard.set()

    url = site.add("/", lambda request: Response("<p>Here at last.</p>", status=200 if heard.wait(9) else 404))
    async with connect(make_settings(), mode="legacy") as client:
        assert "at last" in text_of(await client.call_tool("fetch_url", {"url": url}, progress_callback=on_progress))
    assert messages[0] == "reading the page"


async def test_a_call_ends_before_its_client_gives_up(make_settings, monkeypatch):
    seen = []

    async def call(self, tool, arguments, *, client_timeout, **options):
        seen.append(client_timeout)
        return Result()

    async def on_progress(*news):
        pass

    monkeypatch.setattr(Websum, "call", call)
    for name, callback in [("claude-ai", on_progress), ("gemini-cli-mcp-client", on_progress), ("claude-ai", None)]:
        async with connect(
            make_settings(), mode="legacy", client_info=Implementation(name=name, version="1")
        ) as client:
            await client.call_tool("fetch_url", {}, progress_callback=callback)
    assert 30 < seen[0] < 60 < seen[1] < 600 and seen[2] < 30


async def test_cancelling_a_call_hangs_up_on_the_model(make_settings, site):
    asked, hung_up = asyncio.Event(), asyncio.Event()

    async def silent_model(reader, writer):
        if (await reader.read(4)) == b"POST":
            asked.set()
            await reader.read()
            hung_up.set()
        writer.close()

    async with await asyncio.start_server(silent_model, "127.0.0.1", 0) as model:
        settings = make_settings(base_url=f"127.0.0.1:{model.sockets[0].getsockname()[1]}", summarizer_timeout=600)
        async with connect(settings, mode="legacy") as client, asyncio.timeout(60):
            arguments = {"url": site.add("/", SAMPLE), "context": "retries", "max_tokens": 300}
            call = asyncio.create_task(client.call_tool("fetch_url", arguments))
            await asked.wait()
            assert not hung_up.is_set()
            call.cancel()
            await hung_up.wait()


def test_the_registry_entry_matches_the_package():
    entry = json.loads((ROOT / "server.json").read_text(encoding="utf-8"))
    (package,) = entry["packages"]
    assert entry["version"] == package["version"] == __version__ and len(entry["description"]) <= 100
    known = {variable_names(name)[0] for name in Settings.model_fields}
    assert {variable["name"] for variable in package["environmentVariables"]} <= known
