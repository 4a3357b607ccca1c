import json
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from click.testing import CliRunner

from tests.mcp_client import SCRIPTS
from websum.cli.config import config, requirement

ENTRIES = {
    "Claude Code": (json.loads, "mcpServers", "command", "env"),
    "opencode": (json.loads, "mcp", "command", "environment"),
    "llama-cpp": (json.loads, "mcpServers", "command", "env"),
    "claude-desktop": (json.loads, "mcpServers", "command", "env"),
    "cursor": (json.loads, "mcpServers", "command", "env"),
    "windsurf": (json.loads, "mcpServers", "command", "env"),
    "VS Code": (json.loads, "servers", "command", "env"),
    "zed": (json.loads, "context_servers", "command", "env"),
    "goose": (yaml.safe_load, "extensions", "cmd", "envs"),
    "codex": (tomllib.loads, "mcp_servers", "command", "env"),
    "gemini": (json.loads, "mcpServers", "command", "env"),
}


def run(*arguments, **env):
    done = CliRunner().invoke(config, arguments, env=env, catch_exceptions=False)
    assert done.exit_code == 0
    return done


def entry_of(done):
    return json.loads(done.stdout)["mcpServers"]["websum"]


@pytest.mark.parametrize("client", ENTRIES)
def test_it_parses_and_points_at_this_installation(client):
    parse, table, command, env = ENTRIES[client]
    entry = parse(run(client).stdout)[table]["websum"]
    program = Path(entry[command] if isinstance(entry[command], str) else entry[command][0])
    assert (program.parent, program.stem) == (SCRIPTS, "websum-mcp")
    assert entry[env] == {}


def test_the_model_is_carried_over_but_not_its_key():
    done = run("cursor", "--base-url", "localhost:8080", "--tools", "all", WEBSUM_API_KEY="model-key")
    assert entry_of(done)["env"] == {
        "WEBSUM_BASE_URL": "http://localhost:8080/v1",
        "WEBSUM_TOOLS": "all",
    }
    assert "WEBSUM_API_KEY" in done.stderr and "model-key" not in done.stderr


def test_a_bare_base_url_is_carried_over_only_if_it_is_a_models(site):
    stray = run("cursor", BASE_URL=site.origin, API_KEY="shop-key")
    assert entry_of(stray)["env"] == {}
    assert "WEBSUM_BASE_URL" in stray.stderr and "shop-key" not in str(site.requests)
    site.add("/v1/models", {"data": [{"id": "qwen3"}]})
    assert entry_of(run("cursor", BASE_URL=site.origin))["env"] == {"WEBSUM_BASE_URL": f"{site.origin}/v1"}


def test_what_the_file_says_is_left_to_the_file(tmp_path):
    (file := tmp_path / "websum.toml").write_text('base_url = "localhost:8080"\nmodel_name = "a"\napi_key = "own-key"')
    done = run("cursor", "--config", str(file))
    assert (entry_of(done)["env"], entry_of(done)["args"]) == ({}, ["--config", str(file)])
    assert "key" not in done.stderr


def test_a_login_in_the_base_url_is_left_out_and_that_is_said():
    done = run("cursor", "--base-url", "https://me:hunter2@a.example/openai?api-version=1")
    assert entry_of(done)["env"] == {"WEBSUM_BASE_URL": "https://a.example/openai?api-version=1"}
    assert "left out" in done.stderr and "hunter2" not in done.output


def test_under_uvx_the_command_is_uvx(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "uv" / "archive-v0" / "bI0nN6rJ"))
    monkeypatch.setattr("shutil.which", lambda name, path=None: f"/opt/bin/{name}")
    entry = entry_of(run("cursor"))
    assert (entry["command"], entry["args"][0], entry["args"][2:]) == ("uvx", "--from", ["websum-mcp"])
    assert entry_of(run("claude-desktop"))["command"] == "/opt/bin/uvx"
    assert "uv tool install" in run("cursor").stderr


def test_codex_is_told_to_pass_the_proxy_on_and_to_wait_for_start_up():
    entry = tomllib.loads(run("codex").stdout)["mcp_servers"]["websum"]
    assert {"HTTPS_PROXY", "https_proxy", "NO_PROXY", "WEBSUM_CA_BUNDLE"} <= set(entry["env_vars"])
    assert entry["startup_timeout_sec"] > 30


def test_the_file_is_named_for_the_system(monkeypatch):
    assert "~/.config/devin/mcp_config.json" in run("windsurf").stderr
    monkeypatch.setattr("websum.cli.config.sys", SimpleNamespace(platform="win32", prefix=sys.prefix))
    assert r"%APPDATA%\Block\goose\config\config.yaml" in run("goose").stderr
    assert "~/.cursor/mcp.json" in run("cursor").stderr


def test_output_is_utf8_and_never_replaces_other_servers(tmp_path):
    file = tmp_path / "mcp.json"
    for _ in range(2):
        assert run("llama.cpp", "--output", str(file)).stdout == ""
    assert file.read_bytes().decode() == run("llama.cpp").stdout
    file.write_text('{"mcpServers": {"other": {}}}')
    refused = CliRunner().invoke(config, ["llama.cpp", "-o", str(file)])
    assert refused.exit_code == 2 and "paste" in refused.stderr and "other" in file.read_text()


GIT = {"vcs": "git", "commit_id": "0" * 40}


@pytest.mark.parametrize(
    ("origin", "extras", "expected"),
    [
        ({}, [], "websum-mcp"),
        ({}, ["browser"], "websum-mcp[browser]"),
        ({"url": "file:///srv/websum", "vcs_info": GIT}, [], "git+file:///srv/websum"),
        ({"url": "https://hunter2@a.example/w.git", "vcs_info": GIT}, [], "git+https://a.example/w.git"),
        ({"url": "ssh://git:hunter2@a.example/w.git", "vcs_info": GIT}, [], "git+ssh://git@a.example/w.git"),
        ({"url": "https://me:hunter2@a.example/w.whl?sig=hunter2", "archive_info": {}}, [], "https://a.example/w.whl"),
        (
            {"url": "https://a.example/w", "vcs_info": GIT | {"requested_revision": "v1"}, "subdirectory": "py"},
            ["browser", "rerank"],
            "websum-mcp[browser,rerank] @ git+https://a.example/w@v1#subdirectory=py",
        ),
    ],
)
def test_the_requirement_names_where_it_came_from_without_credentials(origin, extras, expected):
    assert requirement(origin, extras) == expected
