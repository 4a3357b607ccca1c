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
from websum.settings import Settings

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
    done = CliRunner().invoke(config, arguments, env={"WEBSUM_DATA_DIR": None} | env, catch_exceptions=False)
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


def test_every_setting_reaches_the_server_as_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corp.pem").touch()
    given = {"MAX_TOKENS": "2,000", "WEBSUM_STORE": "no", "WEBSUM_BLOCKED_DOMAINS": "a.example b.example"}
    given |= {"WEBSUM_CA_BUNDLE": "corp.pem", "WEBSUM_MAX_AGE": "inf", "WEBSUM_BASE_URL": "off"}
    given |= {"WEBSUM_RERANK_URL": "a.example/rerank?api-version=1"}
    for name, value in entry_of(run("cursor", "-w", "work", **given))["env"].items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path.parent)
    monkeypatch.delenv("WEBSUM_DATA_DIR")
    assert Settings.load().model_dump(exclude_unset=True) == {
        "max_tokens": 2000,
        "store": False,
        "blocked_domains": ("a.example", "b.example"),
        "ca_bundle": tmp_path / "corp.pem",
        "max_age": float("inf"),
        "base_url": None,
        "rerank_url": "http://a.example/rerank?api-version=1",
        "workspace": "work",
    }


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        *((f"WEBSUM_{name.upper()}", "hunter2") for name in Settings.model_fields if name.endswith(("_key", "token"))),
        ("WEBSUM_BASE_URL", "https://me:p@hunter2@a.example/openai?api-version=1"),
        ("WEBSUM_SEARXNG_URL", "https://a.example/?code=hunter2"),
        ("WEBSUM_BROWSER_CDP_URL", "wss://a.example/token/hunter2x9f3a7c1e5b8d2f4a"),
        ("WEBSUM_HOST_HEADERS", '{"a.example": {"Cookie": "hunter2"}}'),
        ("WEBSUM_EXTRA_BODY", '{"key": "hunter2"}'),
    ],
)
def test_what_may_hold_a_secret_is_left_out_and_that_is_said(variable, value):
    done = run("cursor", **{variable: value})
    assert variable not in done.stdout and f"{variable} is left out" in done.stderr and "hunter2" not in done.output


def test_a_placeholder_key_does_not_spoil_a_host_of_the_same_name():
    done = run("cursor", "--base-url", "ollama:11434", WEBSUM_API_KEY="ollama")
    assert entry_of(done)["env"] == {"WEBSUM_BASE_URL": "http://ollama:11434/v1"}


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


def test_a_file_that_was_written_is_not_asked_for_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("vscode", "-o", ".vscode/mcp.json").stderr == f"Wrote {Path('.vscode/mcp.json')}.\n"
    assert run("vscode", "-o", "other.json").stderr == "Wrote other.json. The client reads .vscode/mcp.json.\n"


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
