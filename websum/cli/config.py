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
from pydantic import SecretStr

from websum.cli.options import given_flags, setting_flag, with_settings
from websum.core.errors import ModelError, UsageError
from websum.net.secrets import Echoes, without_credentials
from websum.services import Services
from websum.settings import FREE_FORM, NO_KEY, Settings, default_config_path, variable_names
from websum.tools import enabled_tools

_CALL_SECONDS = 660  # A client is told to wait this long for a call, just above the default SUMMARIZER_TIMEOUT.
_START_SECONDS = 60  # A client is told to wait this long for start-up, when Python may first compile packages.
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_TRUST_VARIABLES = ("WEBSUM_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_OF_THE_MODEL = ("base_url", "model_name", "api_key")  # Unprefixed and with no model, they are another program's.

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
    file: str  # The file that the client reads. It is empty if the user chooses one.
    advice: str = ""
    file_on_windows: str = ""  # It is empty where Windows has the same place.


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
        "~/.claude.json",
        # The rule must have the server's scope, or someone would be left with no way to fetch.
        "That file is for all your projects. To turn the built-in fetch off for them too, put "
        '{"permissions": {"deny": ["WebFetch"]}} in ~/.claude/settings.json.',
    ),
    "opencode": Client(_opencode, "~/.config/opencode/opencode.jsonc", "The entry also turns the built-in fetch off."),
    "llama.cpp": Client(_mcp_servers, "", "Start llama-server with --mcp-servers-config and that file."),
    "claude-desktop": Client(_mcp_servers, "claude_desktop_config.json (Settings, Developer, Edit Config)"),
    "cursor": Client(_mcp_servers, "~/.cursor/mcp.json"),
    "windsurf": Client(
        _mcp_servers,
        "~/.config/devin/mcp_config.json",
        "Older versions read ~/.codeium/windsurf/mcp_config.json.",
        file_on_windows=r"%APPDATA%\devin\mcp_config.json",
    ),
    "vscode": Client(lambda launch: _json(servers={"websum": launch.entry(type="stdio")}), ".vscode/mcp.json"),
    "zed": Client(lambda launch: _json(context_servers={"websum": launch.entry()}), "Zed's settings.json"),
    "goose": Client(_goose, "~/.config/goose/config.yaml", file_on_windows=r"%APPDATA%\Block\goose\config\config.yaml"),
    "codex": Client(_codex, "~/.codex/config.toml"),
    "gemini-cli": Client(_mcp_servers, "~/.gemini/settings.json"),
}


class _ClientName(click.Choice[str]):
    """A choice of client that also takes "Claude Code", "llama-cpp", "VS Code" and "gemini"."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        def letters(name: str) -> str:
            return "".join(filter(str.isalnum, name.lower())).removesuffix("cli")

        return next((name for name in CLIENTS if letters(name) == letters(str(choice))), str(choice))


@click.command()
@click.argument("client", type=_ClientName(list(CLIENTS)), metavar="CLIENT", help=f"{', '.join(CLIENTS)}.")
@click.option("-o", "--output", metavar="FILE", help="Write it to this new file, as UTF-8, in place of stdout.")
@setting_flag("base_url", metavar="URL")
@setting_flag("model_name", metavar="NAME")
@setting_flag("tools")
@with_settings
def config(settings: Settings, client: str, output: str | None) -> None:
    """Print a client's configuration for this installation.

    The entry carries the settings that your flags and environment give, apart from secrets.
    """
    enabled_tools(settings.tools)  # A misspelt tool is refused here, and not at the client's start.
    if settings.doubts_base_url and (problem := asyncio.run(_why_base_url_is_no_model(settings))):
        click.echo(problem, err=True)
        settings = settings.model_copy(update={"base_url": None})
    command, *args = server_command(has_path=client != "claude-desktop")  # It is not started from a shell.
    toml = default_config_path()
    if named := given_flags().get("config"):
        toml = Path(named).expanduser().absolute()
        args += ["--config", str(toml)]
    env, left_out = _environment(settings)
    write, file, advice, file_on_windows = CLIENTS[client]
    entry, file = write(Launch(command, args, env)), (sys.platform == "win32" and file_on_windows) or file
    if output is None or output == "-":
        click.echo(entry)
        where = f"Put it in {file or 'a file'}."
    else:
        _save(entry + "\n", path := Path(output).expanduser())
        is_in_place = not file or path.resolve() == Path(os.path.expandvars(file)).expanduser().resolve()
        where = f"Wrote {path}." if is_in_place else f"Wrote {path}. The client reads {file}."
    click.echo(f"{where} {advice}".strip(), err=True)
    if _is_run_by_uvx():
        warning = "uvx needs the network at each start, which can outlast a client's patience."
        click.echo(f"{warning} Install websum with `uv tool install`, and run this again.", err=True)
    for name in left_out:
        click.echo(f"{variable_names(name)[0]} is left out, as it may hold a secret. Set {name} in {toml}.", err=True)


def _save(text: str, path: Path) -> None:
    """Write a new file. One that exists may list other servers, so it is never replaced."""
    try:
        if path.exists() and path.read_bytes() not in (b"", text.encode()):
            hint = "Leave out --output, and paste the entry into that file."
            raise UsageError("bad_output", f"{path} exists, and holds something else.", hint)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise UsageError("bad_output", f"{path} cannot be written: {error.strerror}.", "Check the path.") from None


async def _why_base_url_is_no_model(settings: Settings) -> str:
    """Return why no model server answers at a bare BASE_URL, which may be another program's, or nothing if one does."""
    async with aclosing(Services(settings)) as services:
        assert services.model
        try:
            await services.model.server.listing()
        except ModelError as error:
            return str(error)
    return ""


def _environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """Return the variables that repeat what flags and the environment set, and the settings left out as secret."""
    env, left_out = {}, []
    for name, value in settings:
        source = settings.source_of(name)
        # A default, or a copy of what websum.toml says, would silently override a later change to that file.
        if source in (None, "file") or value == SecretStr(NO_KEY):
            continue
        if name in _OF_THE_MODEL and source == "bare variable" and not settings.base_url:
            continue
        if (
            isinstance(value, SecretStr)
            or name in FREE_FORM
            or (name.endswith("_url") and _has_secret(value, settings))
        ):
            left_out.append(name)
        else:
            env[variable_names(name)[0]] = _as_variable(value)
    return env, left_out


def _has_secret(url: str | None, settings: Settings) -> bool:
    """Whether an endpoint has a login, a key, or a query that may be one."""
    query = urlsplit(url or "").query
    return bool(url and Echoes(settings).mask(without_credentials(url)) != url) or settings.redact(query) != query


def _as_variable(value: object) -> str:
    """Write a setting's value as its variable takes it. A path is made absolute, since a client starts anywhere."""
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value.absolute() if isinstance(value, Path) else value)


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
