"""`websum config CLIENT`: the entry that makes an MCP client start this installation's server."""

from __future__ import annotations

import asyncio
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from contextlib import aclosing
from importlib import metadata, util
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import click

from websum.cli.options import setting_flag, with_settings
from websum.core.errors import ModelError, UsageError
from websum.services import Services
from websum.settings import NO_KEY, Settings, variable_names
from websum.tools import enabled_tools

_CALL_SECONDS = 660  # A client is told to wait this long for a call, just above the default SUMMARIZER_TIMEOUT.
_START_SECONDS = 60  # A client is told to wait this long for start-up, when Python may first compile packages.
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_TRUST_VARIABLES = ("WEBSUM_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")

_NAME = "websum-mcp"
_EXTRAS = {"browser": "playwright", "rerank": "sentence_transformers"}  # Each is known by a module that it brings.
_UV_ENVIRONMENTS = re.compile(r"archive-v\d+")  # The folder of uv's cache in which `uvx` makes them.


class Launch(NamedTuple):
    """How a client is to start the server."""

    command: str
    args: list[str]
    env: dict[str, str]

    def entry(self, **more: object) -> dict[str, Any]:
        return {**more, "command": self.command, "args": self.args, "env": self.env}


class Client(NamedTuple):
    """How to write a client's entry, and where the user puts it."""

    write: Callable[[Launch], str]
    where: str
    where_on_windows: str = ""  # It is empty where Windows has the same place.


def _json(**document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)


def _inline(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON strings and arrays are valid TOML and YAML too.


def _mcp_servers(launch: Launch) -> str:
    return _json(mcpServers={"websum": launch.entry()})


def _opencode(launch: Launch) -> str:
    server = {"type": "local", "command": [launch.command, *launch.args], "environment": launch.env}
    return _json(mcp={"websum": server}, permission={"webfetch": "deny"})


def _codex(launch: Launch) -> str:
    lines = ["[mcp_servers.websum]", f"command = {_inline(launch.command)}", f"args = {_inline(launch.args)}"]
    # Codex passes on only the variables that the entry names.
    passed_on = [*_PROXY_VARIABLES, *map(str.lower, _PROXY_VARIABLES), *_TRUST_VARIABLES]
    lines += [f"env_vars = {_inline(passed_on)}", f"startup_timeout_sec = {_START_SECONDS}"]
    lines += [f"tool_timeout_sec = {_CALL_SECONDS}", "", "[mcp_servers.websum.env]"]
    return "\n".join(lines + [f"{name} = {_inline(value)}" for name, value in launch.env.items()])


def _goose(launch: Launch) -> str:
    fields = {"name": "websum", "type": "stdio", "enabled": True, "cmd": launch.command, "args": launch.args}
    fields |= {"envs": launch.env, "timeout": _CALL_SECONDS}
    return "extensions:\n  websum:" + "".join(f"\n    {name}: {_inline(value)}" for name, value in fields.items())


CLIENTS = {
    "claude-code": Client(
        _mcp_servers,
        # The rule must have the server's scope, or someone would be left with no way to fetch.
        "Put it in ~/.claude.json, for all your projects. To turn the built-in fetch off for them too, put "
        '{"permissions": {"deny": ["WebFetch"]}} in ~/.claude/settings.json.',
    ),
    "opencode": Client(_opencode, "Put it in ~/.config/opencode/opencode.jsonc. It also turns the built-in fetch off."),
    "llama.cpp": Client(
        _mcp_servers, "Start llama-server with --mcp-servers-config FILE, where FILE holds this entry."
    ),
    "claude-desktop": Client(_mcp_servers, "Put it in claude_desktop_config.json (Settings, Developer, Edit Config)."),
    "cursor": Client(_mcp_servers, "Put it in ~/.cursor/mcp.json."),
    "windsurf": Client(
        _mcp_servers,
        "Put it in ~/.config/devin/mcp_config.json. Older versions read ~/.codeium/windsurf/mcp_config.json.",
        r"Put it in %APPDATA%\devin\mcp_config.json. Older versions read ~/.codeium/windsurf/mcp_config.json.",
    ),
    "vscode": Client(
        lambda launch: _json(servers={"websum": launch.entry(type="stdio")}), "Put it in .vscode/mcp.json."
    ),
    "zed": Client(lambda launch: _json(context_servers={"websum": launch.entry()}), "Put it in Zed's settings.json."),
    "goose": Client(
        _goose, "Put it in ~/.config/goose/config.yaml.", r"Put it in %APPDATA%\Block\goose\config\config.yaml."
    ),
    "codex": Client(_codex, "Put it in ~/.codex/config.toml."),
    "gemini-cli": Client(_mcp_servers, "Put it in ~/.gemini/settings.json."),
}


class _ClientName(click.Choice[str]):
    """A choice of client that also takes "Claude Code", "llama-cpp", "VS Code" and "gemini"."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        def letters(name: str) -> str:
            return "".join(filter(str.isalnum, name.lower())).removesuffix("cli")

        return next((name for name in CLIENTS if letters(name) == letters(str(choice))), str(choice))


@click.command()
@click.argument("client", type=_ClientName(list(CLIENTS)), metavar="CLIENT")
@click.option("-o", "--output", metavar="FILE", help="Write it to this new file, as UTF-8, in place of stdout.")
@setting_flag("base_url", metavar="URL")
@setting_flag("model_name", metavar="NAME")
@setting_flag("tools")
@with_settings
def config(settings: Settings, client: str, output: str | None) -> None:
    """Print a client's configuration for this installation.

    CLIENT is claude-code, opencode, llama.cpp, claude-desktop, cursor, windsurf, vscode, zed, goose, codex or
    gemini-cli.
    """
    enabled_tools(settings.tools)
    if settings.doubts_base_url and (problem := asyncio.run(_why_base_url_is_no_model(settings))):
        click.echo(problem, err=True)
        settings = settings.model_copy(update={"base_url": None})
    launch = _launch(settings, has_path=client != "claude-desktop")  # It is not started from a shell.
    write, where, where_on_windows = CLIENTS[client]
    if output in (None, "-"):
        click.echo(write(launch))
    else:
        _save(write(launch) + "\n", Path(output or "").expanduser())
    click.echo((sys.platform == "win32" and where_on_windows) or where, err=True)
    if _is_run_by_uvx():
        advice = "uvx needs the network at each start, which can outlast a client's patience."
        click.echo(f"{advice} Install websum with `uv tool install`, and run this again.", err=True)
    has_key = settings.api_key.get_secret_value() != NO_KEY and settings.source_of("api_key") != "file"
    if settings.base_url and has_key:
        click.echo("The API key is left out. Set api_key in websum.toml, or add WEBSUM_API_KEY.", err=True)
    if launch.env.get("WEBSUM_BASE_URL", settings.base_url) != settings.base_url:
        click.echo("The login or secret in WEBSUM_BASE_URL is left out. Put it back by hand.", err=True)


def _save(text: str, path: Path) -> None:
    """Write a new file. One that exists may list other servers, so it is never replaced."""
    try:
        if path.exists() and path.read_bytes() not in (b"", text.encode()):
            hint = "Leave out --output, and paste the entry into that file."
            raise UsageError("bad_output", f"{path} exists, and holds something else.", hint)
        path.write_bytes(text.encode())
    except OSError as error:
        raise UsageError("bad_output", f"{path} cannot be written: {error.strerror}.", "Check the path.") from None
    click.echo(f"Wrote {path}.", err=True)


async def _why_base_url_is_no_model(settings: Settings) -> str:
    """Return why no model server answers at a bare BASE_URL, which may be another program's, or nothing if one does."""
    async with aclosing(Services(settings)) as services:
        assert services.model
        try:
            await services.model.server.listing()
        except ModelError as error:
            return str(error)
    return ""


def _launch(settings: Settings, has_path: bool) -> Launch:
    """Return the command, and the settings that were given on the command line or in the environment."""
    values = {"tools": ",".join(settings.tools), "workspace": settings.workspace}
    if settings.base_url:
        values = {"base_url": settings.redact(settings.base_url), "model_name": settings.model_name} | values
    # A default, or a copy of what websum.toml says, would silently override a later change to that file.
    env = {
        variable_names(name)[0]: value
        for name, value in values.items()
        if settings.source_of(name) not in (None, "file")
    }
    context = click.get_current_context()
    file = context.params["config"] or context.find_root().params.get("config")
    command, *args = server_command(has_path)
    return Launch(command, [*args, *(["--config", str(Path(file).expanduser().absolute())] if file else [])], env)


def server_command(has_path: bool) -> list[str]:
    """Return the command that starts this installation's server.

    `has_path` says that the client sees the shell's PATH.
    """
    if _is_run_by_uvx():
        origin = json.loads(metadata.distribution(_NAME).read_text("direct_url.json") or "{}")
        extras = [extra for extra, module in _EXTRAS.items() if util.find_spec(module)]
        return [*_uvx(has_path), "--from", requirement(origin, extras), _NAME]
    if script := shutil.which(_NAME, path=sysconfig.get_path("scripts")):
        return [script]
    return [sys.executable, "-P", "-m", "websum", "serve"]  # -P: import nothing from a checkout.


def requirement(origin: dict[str, Any], extras: list[str]) -> str:
    """Return what to install again, without credentials.

    `origin` is a direct_url.json, and empty for a package index.
    """
    name = f"{_NAME}[{','.join(extras)}]" if extras else _NAME
    if not origin:
        return name
    parts = urlsplit(origin["url"])
    # An SSH user name, as in git@, is no secret.
    account = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    url = f"{parts.scheme}://{account}{parts.netloc.rpartition('@')[2]}{parts.path}"
    if checkout := origin.get("vcs_info"):
        revision = checkout.get("requested_revision")
        url = f"{checkout['vcs']}+{url}" + (f"@{revision}" if revision else "")
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return f"{name} @ {url}" if extras else url


def _is_run_by_uvx() -> bool:
    return bool(_UV_ENVIRONMENTS.fullmatch(Path(sys.prefix).resolve().parent.name))


def _uvx(has_path: bool) -> list[str]:
    if found := shutil.which("uvx"):
        return ["uvx" if has_path else found]
    return [os.environ["UV"], "tool", "run"] if "UV" in os.environ else ["uvx"]  # uv tells its children where it is.


COMMANDS: dict[str, click.Command] = {"config": config}
