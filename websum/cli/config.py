"""`websum config CLIENT`: a configuration to paste, pointing at this installation."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any, NamedTuple

import click

from websum.cli.installation import server_command
from websum.cli.options import setting_flag, with_settings
from websum.core.errors import ModelError
from websum.services import Services
from websum.settings import NO_KEY, Settings, variable_names
from websum.tools import enabled_tools

_PATIENT_SECONDS = 660  # Just above the default SUMMARIZER_TIMEOUT.


class Launch(NamedTuple):
    command: str
    args: list[str]
    env: dict[str, str]

    def entry(self, **more: object) -> dict[str, Any]:
        return {**more, "command": self.command, "args": self.args, "env": self.env}


class Client(NamedTuple):
    write: Callable[[Launch], str]
    where: str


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
    lines += [f"tool_timeout_sec = {_PATIENT_SECONDS}", "", "[mcp_servers.websum.env]"]
    return "\n".join(lines + [f"{name} = {_inline(value)}" for name, value in launch.env.items()])


def _goose(launch: Launch) -> str:
    fields = {"name": "websum", "type": "stdio", "enabled": True, "cmd": launch.command, "args": launch.args}
    fields |= {"envs": launch.env, "timeout": _PATIENT_SECONDS}
    return "extensions:\n  websum:" + "".join(f"\n    {name}: {_inline(value)}" for name, value in fields.items())


CLIENTS = {
    "claude-code": Client(
        _mcp_servers,
        'Put it in .mcp.json. To turn the built-in fetch off, put {"permissions": {"deny": ["WebFetch"]}} '
        "in .claude/settings.json.",
    ),
    "opencode": Client(_opencode, "Put it in opencode.json. It also turns the built-in fetch off."),
    "llama.cpp": Client(
        _mcp_servers, "Save it as mcp.json, and start llama-server with --mcp-servers-config mcp.json."
    ),
    "claude-desktop": Client(_mcp_servers, "Put it in claude_desktop_config.json (Settings, Developer, Edit Config)."),
    "cursor": Client(_mcp_servers, "Put it in ~/.cursor/mcp.json."),
    "windsurf": Client(_mcp_servers, "Put it in ~/.codeium/windsurf/mcp_config.json."),
    "vscode": Client(
        lambda launch: _json(servers={"websum": launch.entry(type="stdio")}), "Put it in .vscode/mcp.json."
    ),
    "zed": Client(lambda launch: _json(context_servers={"websum": launch.entry()}), "Put it in Zed's settings.json."),
    "goose": Client(_goose, "Put it in ~/.config/goose/config.yaml."),
    "codex": Client(_codex, "Put it in ~/.codex/config.toml."),
    "gemini-cli": Client(_mcp_servers, "Put it in ~/.gemini/settings.json."),
}


class _ClientName(click.Choice[str]):
    """Takes "Claude Code", "llama-cpp", "VS Code" and "gemini" too."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        def letters(name: str) -> str:
            return "".join(filter(str.isalnum, name.lower())).removesuffix("cli")

        return next((name for name in CLIENTS if letters(name) == letters(str(choice))), str(choice))


@click.command()
@click.argument("client", type=_ClientName(list(CLIENTS)), metavar="CLIENT")
@setting_flag("base_url", metavar="URL")
@setting_flag("model_name", metavar="NAME")
@setting_flag("tools", metavar="LIST", multiple=True)
@with_settings
def config(settings: Settings, client: str) -> None:
    """Print a client's configuration for this installation.

    CLIENT is claude-code, opencode, llama.cpp, claude-desktop, cursor, windsurf, vscode, zed, goose, codex or
    gemini-cli.
    """
    enabled_tools(settings.tools)
    if settings.doubts_base_url and (problem := asyncio.run(_why_unused(settings))):
        click.echo(problem, err=True)
        settings = settings.model_copy(update={"base_url": None})
    launch = _launch(settings, has_path=client != "claude-desktop")  # It is not started from a shell.
    click.echo(CLIENTS[client].write(launch))
    click.echo(CLIENTS[client].where, err=True)
    has_key = settings.api_key.get_secret_value() != NO_KEY and settings.source_of("api_key") != "file"
    if settings.base_url and has_key:
        click.echo("The API key is left out. Set api_key in websum.toml, or add WEBSUM_API_KEY.", err=True)
    if launch.env.get("WEBSUM_BASE_URL", settings.base_url) != settings.base_url:
        click.echo("The login or secret in WEBSUM_BASE_URL is left out. Put it back by hand.", err=True)


async def _why_unused(settings: Settings) -> str:
    async with aclosing(Services(settings)) as services:
        assert services.model
        try:
            await services.model.server.listing()
        except ModelError as error:
            return str(error)
    return ""


def _launch(settings: Settings, has_path: bool) -> Launch:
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


COMMANDS: dict[str, click.Command] = {"config": config}
