"""One command for each tool, with options made from the tool's arguments."""

from __future__ import annotations

import asyncio
import logging
from typing import Any

import click

from websum.cli.inputs import pages_to_fetch, text_argument
from websum.cli.options import exit_code, repeated_flags, setting_flag, with_settings
from websum.cli.output import progress_bar, show
from websum.client import Websum
from websum.core.download import Download
from websum.core.errors import UsageError, crash
from websum.core.result import Result
from websum.settings import Settings
from websum.store import Store
from websum.tools import MARKET_TOOLS, WEB_TOOLS, load_tool
from websum.tools.commands import command_name, option_name

_METAVARS = {"integer": "N", "number": "NUMBER", "object": "JSON"}
_FROM_FILE = {"extract": "schema", "verify": "answer"}  # Too long to type, so these also take @FILE or -.
_HELP = {
    "fetch": "Fetch up to five URLs, refs or local files, or - for stdin.\n\n"
    "A long page is cut to the passages that answer --context, word for word.",
    "read": "Fetch from the store alone, never touching the network.",
}

log = logging.getLogger(__name__)


def tool_command(name: str) -> click.Command:
    if name == "market":
        commands = [_command(tool, command_name(tool).split()[1]) for tool in MARKET_TOOLS]
        return click.Group(name, commands, help="Market news, filings, calendar, sentiment and pulse.")
    return _command(next((tool for tool in WEB_TOOLS if command_name(tool) == name), "fetch_url"), name)


def _command(tool_name: str, name: str) -> click.Command:
    tool = load_tool(tool_name)
    schema = tool.arguments.flat_schema(with_unlisted=True)

    @click.option("--json", "as_json", is_flag=True, help="Print the JSON envelope.")
    @setting_flag("allow_private", metavar="LIST", multiple=True)
    @with_settings
    def run(settings: Settings, as_json: bool, **options: Any) -> None:
        extra = click.get_current_context().args
        files: tuple[Download, ...] = ()
        if tool_name == "fetch_url":
            options["url"], files, extra = pages_to_fetch([options["url"], *extra], settings)
        if extra:
            hint = "Put a question after --context, in quotes." if "context" in options else "Quote what has spaces."
            raise UsageError("bad_argument", f"{extra[0][:40]!r} is one argument too many.", hint)
        arguments: dict[str, Any] = {
            name: _joined(value, name == tool.positional) for name, value in options.items() if value != ()
        }
        if (long := _FROM_FILE.get(tool_name)) and arguments.get(long):
            arguments[long] = text_argument(arguments[long], settings)
        if name == "read":
            settings = settings.model_copy(update={"offline": True})
        result = asyncio.run(_call(settings, tool_name, arguments, files))
        show(result, as_json=as_json)
        raise SystemExit(exit_code(result))

    command = click.command(name, help=_HELP.get(name, tool.description.replace("`", "")))(run)
    command.allow_extra_args = True  # So that the refusal can say where a question goes.
    command.params[:0] = [
        _parameter(argument, entry, argument == tool.positional, argument in schema.get("required", ()))
        for argument, entry in schema["properties"].items()
    ]
    return command


def _parameter(name: str, entry: dict[str, Any], positional: bool, required: bool) -> click.Parameter:
    if positional:  # A query may be typed without quotes.
        return click.Argument([name], nargs=1 if name == "url" else -1, required=required)
    flag, about = option_name(name), entry.get("description", "").replace("`", "")
    if entry.get("type") == "boolean":
        return click.Option([f"{flag}/--no-{flag[2:]}", name], default=None, help=about)
    choices = entry.get("enum")
    return click.Option(
        [flag, name],
        type=click.Choice(choices, case_sensitive=False) if choices else str,
        metavar=None if choices else _METAVARS.get(entry.get("type", "")),
        multiple=entry.get("type") == "array",
        required=required,
        help=about,
    )


def _joined(value: object, positional: bool) -> object:
    if not isinstance(value, tuple):
        return value
    if positional:
        return " ".join(value)
    return value[0] if len(value) == 1 else list(value)  # The tool knows whether a lone value is a list with commas.


async def _call(settings: Settings, tool: str, arguments: dict[str, Any], files: tuple[Download, ...]) -> Result:
    try:
        async with Websum(settings) as web:
            with progress_bar() as progress:
                result = await web.call(
                    tool, arguments, progress=progress, face="cli", files=files, flags=repeated_flags()
                )
        if advice := Store(settings).size_hint():
            click.echo(advice, err=True)
        return result
    except Exception as error:
        log.exception("%s crashed", tool)
        return Result.failure(crash(error))
