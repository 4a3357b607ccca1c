"""How each tool is spelled as a shell command."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence

from websum.core.render import escape_unsafe
from websum.core.result import NextCall
from websum.tools import load_tool

_OPTION = re.compile(r"-.")
_RENAMED = {"fetch_url": "fetch", "find_similar": "similar", "map_site": "map"}


def command_name(tool: str) -> str:
    return _RENAMED.get(tool, tool.replace("_", " "))


def option_name(argument: str) -> str:
    return "--" + argument.replace("_", "-")


def shell_command(following: NextCall, flags: Sequence[str] = ()) -> str:
    words = ["websum", *command_name(following.tool).split()]
    positional = load_tool(following.tool).positional
    for name, value in following.arguments.items():
        if name == positional and not _OPTION.match(str(value)):
            words.append(str(value))
        elif isinstance(value, bool):
            words.append(option_name(name if value else f"no_{name}"))
        elif name != positional:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [option_name(name), item if isinstance(item, str) else json.dumps(item)]
    words += flags
    if _OPTION.match(str(following.arguments.get(positional, ""))):
        words += ["--", following.arguments[positional]]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """What may not be shown as it is goes in `$'…'`, where a shell reads escapes."""
    if escape_unsafe(word) == word:
        return shlex.quote(word)
    escaped = word.replace("\\", "\\\\").replace("'", "\\'")
    return f"$'{escape_unsafe(escaped, _as_octal)}'"


def _as_octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))
