import json

import pytest

from tests.cli.running import installed_websum, websum
from tests.searchable import add_search
from tests.site import Response
from websum.cli.checks import examine
from websum.llm.diagnosis import SAMPLE_ANSWER


@pytest.fixture
def doctor(site):
    add_search(site)

    def run(command=websum, **env):
        done = command("doctor", "--json", WEBSUM_SEARXNG_URL=site.origin, **env)
        findings = json.loads(done.stdout)["findings"]
        assert all(finding["fix"] for finding in findings if finding["status"] != "ok")
        assert done.returncode == any(finding["status"] == "fail" for finding in findings)
        return {finding["name"]: finding for finding in findings}

    return run


def test_a_sound_set_up(doctor, site):
    site.add("/v1/models", {"data": [{"id": "gpt-oss-20b", "meta": {"n_ctx": 16384}}]})
    event = json.dumps({"choices": [{"index": 0, "delta": {"content": SAMPLE_ANSWER}, "finish_reason": "stop"}]})
    site.add("/v1/chat/completions", lambda request: Response(f"data: {event}\n\n", "text/event-stream"))
    findings = doctor(BASE_URL=site.origin)
    assert "16,384" in findings["model window"]["detail"]
    for name in ("settings", "store", "tokenizer", "model server", "model name", "model quoting", "search", "browser"):
        assert findings[name]["status"] == "ok"


def test_each_fault_has_its_fix(doctor, site, tmp_path):
    site.add("/search", "No", status=403)
    site.add("/v1/models", "Wrong key: model-key", status=401)
    site.add("/v1/chat/completions", "Wrong key: model-key", status=401)
    (tmp_path / "file").write_text("")
    findings = doctor(
        installed_websum,
        WEBSUM_BASE_URL=site.origin,
        WEBSUM_API_KEY="model-key",
        WEBSUM_MAX_TOKEN="1",
        WEBSUM_TOOLS="all",
        WEBSUM_DATA_DIR=str(tmp_path / "file"),
        WEBSUM_RERANK_URL=site.origin,
        WEBSUM_BROWSER="always",
        WEBSUM_BROWSER_PATH="no-such-browser",
        TIKTOKEN_CACHE_DIR=str(tmp_path / "empty"),
        https_proxy=site.origin,
    )
    assert "WEBSUM_MAX_TOKENS" in findings["settings"]["fix"] and "model-key" not in json.dumps(findings)
    assert str(tmp_path / "empty") in findings["tokenizer"]["fix"]
    for name in ("store", "model server", "semantic tier", "search", "browser"):
        assert findings[name]["status"] == "fail", name


@pytest.mark.browser
def test_the_browser_is_really_tried(doctor):
    assert doctor(WEBSUM_BROWSER="auto")["browser"]["detail"] == "It ran a page's script."


async def test_settings_that_are_wrong_only_together(site, make_settings):
    async def examined(**changes):
        return [finding async for finding in examine(make_settings(searxng_url=site.origin, **changes))]

    add_search(site)
    doubtful = {"tools": "extract,markets", "host": "0.0.0.0", "allowed_origins": "*", "max_tokens_ceiling": 500}
    warnings = [finding for finding in await examined(**doubtful, allowed_domains="a.example") if finding.fix]
    expected = ("--allow-remote", "each origin", "BASE_URL", "WEBSUM_CONTACT_EMAIL", "MAX_TOKENS to 500")
    assert all(words in finding.fix for words, finding in zip(expected, warnings, strict=True))
    assert (await examined(tools="all", tool_alias="search"))[0].status == "fail"
