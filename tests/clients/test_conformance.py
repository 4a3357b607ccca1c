"""The MCP conformance scenarios that apply. The others call the suite's own sample tools, prompts or resources."""

import re

import pytest

from tests.http_server import serving_http

pytestmark = pytest.mark.clients


@pytest.fixture(scope="module")
def url():
    with serving_http("--tools", "all,markets", WEBSUM_STORE="off") as (_, address):
        yield address


@pytest.mark.parametrize(
    "scenario",
    [
        "server-initialize",
        "ping",
        "tools-list",
        "prompts-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
)
def test_scenario(run_client, url, scenario):
    output = run_client("conformance", "server", "--url", url, "--scenario", scenario)
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", output), output
