"""The flags that every command takes, and how a command ends on an expected failure."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, get_origin

import click

from websum.core.errors import SettingsError, UsageError, WebsumError
from websum.core.render import defuse, one_line, render_json
from websum.core.result import Result
from websum.settings import Settings

EXIT_ERROR = 1
EXIT_USAGE = 2
EXIT_PARTIAL = 3
_FLAG_PREFIX = "setting_"
_Command = Callable[..., None]

json_flag = click.option("--json", "as_json", is_flag=True, help="Print the JSON envelope.")


def setting_flag(name: str, *spellings: str, **options: Any) -> Callable[[_Command], _Command]:
    """Return an option that overrides the setting `name`, for a command under `with_settings`."""
    field = Settings.model_fields[name]
    options = {"help": (field.description or "").replace("`", ""), "default": None, **options}
    if field.annotation is bool:
        options["is_flag"] = True
    elif get_origin(field.annotation) is tuple:
        options |= {"metavar": "LIST", "multiple": True}
    return click.option(*(spellings or ["--" + name.replace("_", "-")]), _FLAG_PREFIX + name, **options)


def with_settings(command: _Command) -> _Command:
    """Add the common flags, pass `settings`, and turn a WebsumError into one line and an exit code."""

    @setting_flag("workspace", "-w", "--workspace", metavar="NAME")
    @setting_flag("offline")
    @click.option("--config", metavar="FILE", help="Read settings from this TOML file.")
    @click.option("-v", "--verbose", is_flag=True, help="Log to stderr.")
    @functools.wraps(command)
    def run(config: str | None, verbose: bool, **options: Any) -> None:
        flags = {
            name.removeprefix(_FLAG_PREFIX): options.pop(name)
            for name in list(options)
            if name.startswith(_FLAG_PREFIX)
        }
        try:
            settings = load_settings(config, flags)
            _log_to_stderr(settings, verbose)
            command(settings=settings, **options)
        except WebsumError as error:
            finish(Result.failure(error), as_json=bool(options.get("as_json")))

    return run


def load_settings(config: str | None, flags: dict[str, Any]) -> Settings:
    """Load the settings with `flags` on top. Flags after the command's name win over those before it."""
    before = click.get_current_context().find_root().params
    flags = {name: ",".join(value) or None if isinstance(value, tuple) else value for name, value in flags.items()}
    for name in ("workspace", "offline"):
        if flags.get(name) is None:
            flags[name] = before.get(name)
    return Settings.load(config or before.get("config"), **flags)


def repeated_flags() -> tuple[str, ...]:
    """Return the flags of this run that a suggested command must have too, in order to see the same pages."""
    context = click.get_current_context()
    given = {name.removeprefix(_FLAG_PREFIX): value for name, value in context.params.items() if value}
    given = context.find_root().params | given
    flags = ["--offline"] if given.get("offline") else []
    for name, flag in (("allow_private", "--allow-private"), ("config", "--config"), ("workspace", "-w")):
        if value := given.get(name):
            flags += [flag, value if isinstance(value, str) else ",".join(value)]
    return tuple(flags)


def finish(result: Result, lines: Sequence[str] = (), *, as_json: bool = False) -> NoReturn:
    """Print `lines` on stdout, and the result's notes and error on stderr. Then end the program with its exit code."""
    if as_json:
        click.echo(render_json(result))
    else:
        if lines:
            click.echo(defuse("\n".join(lines)))
        for note in (*result.notes, *([f"Error: {result.error}"] if result.error else [])):
            click.echo(one_line(note), err=True)
    raise SystemExit(exit_code(result))


def exit_code(result: Result) -> int:
    if isinstance(result.error, UsageError | SettingsError):
        return EXIT_USAGE
    return {"success": 0, "partial": EXIT_PARTIAL, "error": EXIT_ERROR}[result.status]


class _RedactingFormatter(logging.Formatter):
    """A log formatter that removes configured secrets and terminal control characters."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("%(levelname)s %(name)s: %(message)s")
        self._redact = settings.redact

    def format(self, record: logging.LogRecord) -> str:
        return defuse(self._redact(super().format(record)))


def _log_to_stderr(settings: Settings, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(settings))
    # Libraries stay at WARNING even when verbose: below it they log whole URLs and headers.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("websum").setLevel(logging.INFO if verbose else logging.WARNING)
