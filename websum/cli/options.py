"""What all commands share: the flags that override settings, the log, and how a Result is printed."""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Callable
from typing import Any, NoReturn, get_origin

import click

from websum.core.errors import SettingsError, UsageError, WebsumError
from websum.core.render import as_json as json_text
from websum.core.render import defuse, envelope, render_content, render_remarks
from websum.core.result import Result
from websum.settings import Settings

EXIT_ERROR = 1
EXIT_USAGE = 2
EXIT_PARTIAL = 3
_FLAG_PREFIX = "setting_"  # Keeps a setting's flag apart from a tool's argument of the same name.
_GROUP_FLAGS = ("workspace", "offline", "config")  # These may also stand before the command's name.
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
        own = {name: value for name, value in options.items() if not name.startswith(_FLAG_PREFIX)}
        try:
            settings = Settings.load(**given_flags())
            _log_to_stderr(settings, verbose)
            command(settings=settings, **own)
        except WebsumError as error:
            finish(Result.failure(error), as_json=bool(options.get("as_json")))

    return run


def given_flags() -> dict[str, Any]:
    """Return `config` and the settings that flags gave. A flag after the command's name wins over one before it."""
    context = click.get_current_context()
    return {
        name.removeprefix(_FLAG_PREFIX): ",".join(value) if isinstance(value, tuple) else value
        for name, value in (*context.find_root().params.items(), *context.params.items())
        if (name.startswith(_FLAG_PREFIX) or name in _GROUP_FLAGS) and value not in (None, (), ("",))
    }


def repeated_flags() -> tuple[str, ...]:
    """Return the flags of this run that a suggested command must have too, in order to see the same pages."""
    given = given_flags()
    flags = ["--offline"] if given.get("offline") else []
    for name, flag in (("allow_private", "--allow-private"), ("config", "--config"), ("workspace", "-w")):
        if value := given.get(name):
            flags += [flag, value]
    return tuple(flags)


def finish(result: Result, *, as_json: bool = False) -> NoReturn:
    """Print a Result, with its content on stdout and all else on stderr. Then end the program with its exit code."""
    if as_json:
        fields = envelope(result)
        if image := result.image:
            fields["image"] = {name: getattr(image, name) for name in ("media_type", "width", "height", "base64")}
        click.echo(json_text(fields))
    else:
        _print_content(result)
        if remarks := render_remarks(result):
            click.echo(remarks, err=True)
    if isinstance(result.error, UsageError | SettingsError):
        raise SystemExit(EXIT_USAGE)
    raise SystemExit({"success": 0, "partial": EXIT_PARTIAL, "error": EXIT_ERROR}[result.status])


def _print_content(result: Result) -> None:
    if result.image and sys.stdout.isatty():
        click.echo(f"Send the image to a file: add > page.{result.image.media_type.partition('/')[2]}", err=True)
    elif result.image:
        click.echo(result.image.data, nl=False)
    elif content := render_content(result):
        click.echo(content)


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
