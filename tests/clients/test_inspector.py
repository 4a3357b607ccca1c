import json

import pytest

from tests.cli.running import websum
from tests.http_server import serving_http
from tests.readme import SAMPLE

pytestmark = pytest.mark.clients


def fetch_arguments(site):
    pairs = f"url={site.add('/', SAMPLE.read_bytes())}", "context=failed job retried", "max_tokens=300"
    return "--method", "tools/call", "--tool-name", "fetch_url", "--tool-arg", *pairs


def test_stdio_with_the_printed_configuration(run_client, site, tmp_path):
    config = json.loads(websum("config", "Claude Code").stdout)
    assert json.loads(websum("config", "llama.cpp").stdout) == config
    config["mcpServers"]["websum"]["env"] |= {"WEBSUM_ALLOW_PRIVATE": "127.0.0.1", "https_proxy": site.origin}
    (tmp_path / "mcp.json").write_text(json.dumps(config))
    output = run_client("mcp-inspector", "--cli", "--config", "mcp.json", "--server", "websum", *fetch_arguments(site))
    assert "retried up to 5 times" in json.loads(output)["content"][0]["text"]


def test_http_with_a_token(run_client, site):
    with serving_http("--token", "open-sesame", "--tools", "all,markets") as (_, url):
        inspector = "mcp-inspector", "--cli", url, "--header", "Authorization: Bearer open-sesame"
        assert len(json.loads(run_client(*inspector, "--method", "tools/list", "--strict"))["tools"]) == 15
        output = run_client(*inspector, *fetch_arguments(site))
    assert "retried up to 5 times" in json.loads(output)["content"][0]["text"]
