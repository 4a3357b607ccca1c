"""One command for each tool. Its options come from the tool's arguments, and it may also read files and stdin."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os.path
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import click

from websum.cli.options import finish, json_flag, repeated_flags, setting_flag, with_settings
from websum.client import Websum
from websum.core.download import Download, read_local_file, read_stream
from websum.core.errors import UsageError, crash
from websum.core.progress import Progress, no_progress
from websum.core.render import one_line
from websum.core.result import Result
from websum.settings import Settings
from websum.store import Store
from websum.tools import MARKET_TOOLS, WEB_TOOLS, load_tool
from websum.tools.base import Tool, command_name, option_name
from websum.tools.fetch.arguments import split_targets

_BAR_WIDTH = 20
_METAVARS = {"integer": "N", "number": "NUMBER", "object": "JSON"}
_FROM_FILE = {"extract": "schema", "verify": "answer"}  # These are long to type, so they also take @FILE or -.
_HELP = {
    "fetch": "Fetch up to five URLs, refs or local files, or - for stdin.\n\n"
    "A long page is cut to the passages that answer --context, word for word. If the page has no answer, or is a "
    "home page or a package's name such as pypi:django, its site is searched.",
    "read": "Fetch from the saved pages alone, never touching the network.",
}

# What cannot be a bare host and path: ./page, ~/page, /page, C:\page, docs/page.html, page.html.
_LOOKS_LIKE_A_PATH = re.compile(
    r"[.~/\\](?!/\w+\.)|\.\.?[/\\]|[a-z]:[/\\]|(?!localhost)[\w -]+[/\\]"
    r"|[^/:?]+\.(?:x?html?|pdf|txt|jsonl?|[ct]sv|ipynb|xml|rss|ya?ml|toml|rst|log|docx?|xlsx?|pptx?|epub|png|jpe?g|gif|webp|gz)$"
    r"|(?:readme|changelog|contributing|license|notes|index)\.md$",  # Other names that end so may be Moldova's sites.
    re.I,
)
# A file: URL. Its group is the path, with no host, no query and no slash before a drive letter.
_FILE_URL = re.compile(r"file:(?://(?![a-z]:)[^/]*|//)?(?:/(?=[a-z]:))?([^?]*)", re.I)

log = logging.getLogger(__name__)


def tool_command(name: str) -> click.Command:
    """Return the command called `name`, or for "market" the group of the market tools' commands."""
    if name == "market":
        commands = [_command(tool, command_name(tool).split()[1]) for tool in MARKET_TOOLS]
        return click.Group(name, commands, help="Market news, filings, calendar, sentiment and pulse.")
    return _command(next((tool for tool in WEB_TOOLS if command_name(tool) == name), "fetch_url"), name)


def _command(tool_name: str, name: str) -> click.Command:
    """Return the command called `name`, which runs a tool."""
    tool = load_tool(tool_name)
    schema = tool.arguments.flat_schema(with_unlisted=True)

    @json_flag
    @setting_flag("allow_private")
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
            key: _argument_value(value, key == tool.positional) for key, value in options.items() if value != ()
        }
        if (long := _FROM_FILE.get(tool_name)) and arguments.get(long):
            arguments[long] = text_argument(arguments[long], settings)
        if name == "read":
            settings = settings.model_copy(update={"offline": True})
        finish(asyncio.run(_call(settings, tool_name, arguments, files)), as_json=as_json)

    command = click.command(name, help=_HELP.get(name) or _as_help(tool.description, tool))(run)
    command.allow_extra_args = True  # So that the refusal can say where a question goes.
    command.params[:0] = [
        _parameter(tool, argument, entry, required=argument in schema.get("required", ()))
        for argument, entry in schema["properties"].items()
    ]
    return command


def _as_help(description: str, tool: Tool[Any]) -> str:
    """Reword a description that was written for models, naming the tool's arguments as they are typed."""
    typed = {
        name: name.upper() if name == tool.positional else option_name(name) for name in tool.arguments.model_fields
    }
    text = re.sub(r"`(\w+)`", lambda quoted: typed.get(quoted[1], quoted[1]), description)
    return text.replace("`", "").replace("Always give: your", "Your")


def _parameter(tool: Tool[Any], name: str, entry: dict[str, Any], *, required: bool) -> click.Parameter:
    """Return the click argument or option for one property of a tool's schema."""
    flag, about = option_name(name), _as_help(entry.get("description", ""), tool)
    if name == _FROM_FILE.get(tool.name):
        about += " It may also be @FILE, or - for stdin."
    if name == tool.positional:  # A query may be typed without quotes.
        return click.Argument([name], nargs=1 if name == "url" else -1, required=required, help=about)
    if entry.get("type") == "boolean":
        negated = option_name(f"no_{name}")
        about = about.replace("true:", f"{flag}:").replace("false:", f"{negated}:")
        return click.Option([f"{flag}/{negated}", name], default=None, help=about)
    choices = entry.get("enum")
    return click.Option(
        [flag, name],
        type=click.Choice(choices, case_sensitive=False) if choices else str,
        metavar=None if choices else _METAVARS.get(entry.get("type", "")),
        multiple=entry.get("type") == "array",
        required=required,
        help=about,
    )


def _argument_value(value: object, positional: bool) -> object:
    """Turn the tuple that click collects from several words, or a repeated option, into one value."""
    if not isinstance(value, tuple):
        return value
    if positional:
        return " ".join(value)
    return value[0] if len(value) == 1 else list(value)  # The tool knows whether a lone value is a list with commas.


async def _call(settings: Settings, tool: str, arguments: dict[str, Any], files: tuple[Download, ...]) -> Result:
    """Run one tool on a client of its own. A bug in it is logged, and comes back as a failure."""
    try:
        async with Websum(settings) as web:
            with progress_line() as progress:
                result = await web.call(
                    tool, arguments, progress=progress, interface="cli", files=files, flags=repeated_flags()
                )
        if advice := Store(settings).size_hint():
            click.echo(advice, err=True)
        return result
    except Exception as error:
        log.exception("%s crashed", tool)
        return Result.failure(crash(error))


def pages_to_fetch(typed: Sequence[str], settings: Settings) -> tuple[str, tuple[Download, ...], list[str]]:
    """Return the `url` argument, the local files among its targets, and the words that name no page."""
    targets: list[str] = []
    files, others = [], []
    for word in typed:
        if file := local_page(word, settings):
            files.append(file)
            targets.append(file.url)
        elif not targets or len(split_targets(f"{targets[-1]}\n{word}")) > len(split_targets(targets[-1])):
            targets.append(word)
        else:
            others.append(word)
    return "\n".join(targets), tuple(files), others


def local_page(target: str, settings: Settings) -> Download | None:
    """Return the file or stdin that `target` names, with any `#fragment` on its URL, or None for a URL or a ref."""
    target = target.strip()
    # Path.is_file would raise on a long URL.
    name, mark, fragment = (target, "", "") if os.path.isfile(target) else target.partition("#")  # noqa: PTH113
    if name == "-":
        download = _read_stdin(settings)
    elif address := _FILE_URL.match(name):
        download = read_local_file(Path(unquote(address[1]).replace("\0", "%00")), settings.max_payload_size)
    elif os.path.isfile(name) or _LOOKS_LIKE_A_PATH.match(name):  # noqa: PTH113
        download = read_local_file(Path(name), settings.max_payload_size)
    else:
        return None
    return replace(download, url=download.url + mark + fragment)


def text_argument(value: str, settings: Settings) -> str:
    """Return `value` itself, or the text of `@FILE`, or of stdin for `-`."""
    if value == "-":
        body = _read_stdin(settings).body
    elif value.startswith("@"):
        body = read_local_file(Path(value[1:]), settings.max_payload_size).body
    else:
        return value
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("bad_file", f"{value} is not UTF-8 text.", "Save it as UTF-8.") from None


def _read_stdin(settings: Settings) -> Download:
    if sys.stdin is None:
        raise UsageError("bad_file", "Standard input is closed.", "Pipe the text in, or name a file.")
    return read_stream(sys.stdin.buffer, "stdin:", settings.max_payload_size)


@contextlib.contextmanager
def progress_line() -> Iterator[Progress]:
    """Show progress on one line of the terminal, which is wiped at the end."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    width = shutil.get_terminal_size().columns - 1

    def draw(text: str) -> None:
        click.echo(f"\r{text[:width]:<{width}}\r", nl=False, err=True)

    def report(message: str, done: int = 0, total: int = 0) -> None:
        bar = f"[{'#' * (_BAR_WIDTH * min(done, total) // total):<{_BAR_WIDTH}}] " if total else ""
        draw(bar + one_line(message))

    try:
        yield report
    finally:
        draw("")
