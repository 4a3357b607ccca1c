"""Where settings come from: the environment and websum.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from websum.core.errors import SettingsError
from websum.settings.values import as_endpoint

# These also answer without the WEBSUM_ prefix, as in the npm websum-mcp. Clients pass the user's whole environment
# along, so such a bare variable may be another program's.
UNPREFIXED = (
    "base_url",
    "api_key",
    "model_name",
    "max_tokens",
    "max_context_length",
    "request_timeout",
    "summarizer_timeout",
    "max_payload_size",
    "user_agent",
)


class Given(NamedTuple):
    """A setting's value as it was written, and where."""

    source: Literal["flag", "variable", "bare variable", "file"]
    label: str
    value: object


def variable_names(name: str) -> tuple[str, ...]:
    """The environment variables of a setting, the winner first."""
    return (f"WEBSUM_{name.upper()}", *([name.upper()] if name in UNPREFIXED else []))


def default_config_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("websum", appauthor=False) / "websum.toml"


def from_environment(environment: Mapping[str, str], prefix: str, names: Iterable[str]) -> dict[str, Given]:
    return {
        name: Given("variable" if prefix else "bare variable", variable, value)
        for name in names
        if (value := environment.get(variable := prefix + name.upper(), "").strip())
    }


def drop_foreign(
    bare: dict[str, Given],
    explicit: dict[str, Given],
    file: dict[str, Given],
    validate: Callable[[dict[str, Given]], object],
) -> list[tuple[str, str]]:
    """Remove what is likely another program's, and keep each key with its own server. Return `Settings.ignored`."""
    ignored = []

    def drop(name: str, reason: str) -> None:
        variable = bare.pop(name).label
        ignored.append((f"{variable} is ignored: {reason}", f"If it is meant for websum, set WEBSUM_{variable}."))

    for name, given in list(bare.items()):
        try:
            validate({name: given})
        except SettingsError as error:
            drop(name, error.message.partition(": ")[2])
    if "base_url" in bare and "base_url" in file:
        if "model_name" in bare or "model_name" in explicit or not as_endpoint(bare["base_url"].value):
            file.pop("api_key", None)
        else:
            drop("base_url", "the config file has a base_url, and MODEL_NAME is not set.")
    if "api_key" in bare and "base_url" not in bare:
        drop("api_key", "it goes only to a BASE_URL that has no prefix either.")
    return ignored


def from_file(config: str | Path | None) -> dict[str, Given]:
    path = Path(config).expanduser() if config else default_config_path()
    if not config and not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on an unreadable home.
        return {}
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError("bad_config", f"{path}: {error}.", "Correct the file, and save it as UTF-8.") from None
    values = {key: value.strip() if isinstance(value, str) else value for key, value in table.items()}
    return {
        key.strip().lower().replace("-", "_").removeprefix("websum_"): Given("file", f"{key} in {path}", value)
        for key, value in values.items()
        if value != ""
    }
