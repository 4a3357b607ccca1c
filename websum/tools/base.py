"""What a tool is, what it is given for one call, and how a call of it is spelled as a shell command."""

from __future__ import annotations

import json
import math
import re
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, Literal, TypeVar

from websum.core.budget import Budget
from websum.core.download import Download
from websum.core.errors import DownloadError, WebsumError
from websum.core.progress import Progress, no_progress
from websum.core.render import escape_unsafe
from websum.core.result import NextCall, Result
from websum.services import Services
from websum.settings import Settings
from websum.tools import load_tool
from websum.tools.arguments import Arguments

A = TypeVar("A", bound=Arguments)
Interface = Literal["python", "cli", "stdio", "http"]

_MODEL_SECONDS = 600  # A call may wait this long for the model, unless the operator or the client sets another limit.
_COMMAND_NAMES = {"fetch_url": "fetch", "find_similar": "similar", "map_site": "map"}
_LIKE_AN_OPTION = re.compile(r"-.")


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a tool: the services that it may use, who made it, and its budget and deadlines."""

    services: Services
    progress: Progress = no_progress
    interface: Interface = "python"  # Over "http", callers must not see each other's state.
    client_timeout: float | None = None  # Seconds after which the client gives up; set when it takes no progress.
    files: tuple[Download, ...] = ()  # Those that the CLI or a program read itself. No MCP call has any.
    flags: tuple[str, ...] = ()  # Those of the command line, which the next command needs too.
    pages: int = 1  # The URLs of this call, which share the model's input limit.
    started: float = field(default_factory=time.monotonic)
    _budgets: dict[int, Budget] = field(default_factory=dict, repr=False)  # Each remembers what it has counted.

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def over_mcp(self) -> bool:
        return self.interface in ("stdio", "http")

    def budget(self, max_tokens: int | None) -> Budget:
        """Return the budget for a `max_tokens` argument, within the operator's ceiling."""
        settings = self.settings
        limit = min(max_tokens, settings.max_tokens_ceiling or max_tokens) if max_tokens else settings.max_tokens
        reword_call = partial(
            _as_caller_writes_it, self.interface, self.flags, settings.tool_alias if self.over_mcp else None
        )
        budget = Budget(limit, settings.structured if self.over_mcp else "off", settings.deep_links, reword_call)
        return self._budgets.setdefault(limit, budget)

    def deadline(self, seconds: float | None, default: float) -> float:
        """Return the `time.monotonic()` by which to reply, for a `deadline` argument of `seconds`."""
        allowed = seconds or min(default, self.client_timeout or default)
        return self.started + min(allowed, self.settings.deadline_ceiling or allowed)

    def model_deadline(self, seconds: float | None = None) -> float:
        """Return the deadline of a call whose slow part is the model. SUMMARIZER_TIMEOUT starts to count now."""
        if not seconds and (allowed := self.settings.summarizer_timeout):
            seconds = time.monotonic() - self.started + allowed
        return self.deadline(seconds, _MODEL_SECONDS)

    def seconds_left(self, seconds: float | None) -> float | None:
        """Return the seconds until the whole call must end, or None if nothing limits it.

        An operator who has allowed longer waits is taken to know that the client bears them.
        """
        settings = self.settings
        waits_longer = settings.summarizer_timeout or settings.request_timeout > (self.client_timeout or 0)
        end = (replace(self, client_timeout=None) if waits_longer else self).deadline(seconds, math.inf)
        return end - time.monotonic() if end < math.inf else None

    def out_of_time(self, seconds: float | None, doing: str, argument: str) -> WebsumError:
        """Return the error for a call that ran out of time. `argument` names the one that would give it more."""
        allowed = round(time.monotonic() + (self.seconds_left(seconds) or 0) - self.started, 2)
        is_capped = not argument or allowed >= (self.settings.deadline_ceiling or math.inf)
        hint = "Try again, or use another source." if is_capped else f"Call again with a {argument} above {allowed:g}."
        return DownloadError("timeout", f"{doing} timed out after {allowed:g} s.", hint, retryable=True)


def _as_caller_writes_it(interface: str, flags: tuple[str, ...], alias: str | None, following: NextCall) -> NextCall:
    """Reword a suggested call for its caller: as a shell command, or under the tool's alias."""
    if interface == "cli":
        return replace(following, command=shell_command(following, flags))
    return replace(following, tool=alias) if alias and following.tool == "fetch_url" else following


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool's definition, which its module holds as `TOOL`. `run` raises WebsumError for an expected failure."""

    name: str
    description: str  # Read by a model on every turn, so short.
    arguments: type[A]
    run: Callable[[Call, A], Awaitable[Result]]
    positional: str = ""  # The argument that the CLI takes without an option name.
    open_world: bool = True  # It reaches the network.


def command_name(tool: str) -> str:
    return _COMMAND_NAMES.get(tool, tool.replace("_", " "))


def option_name(argument: str) -> str:
    return "--" + argument.replace("_", "-")


def shell_command(following: NextCall, flags: Sequence[str] = ()) -> str:
    """Return the `websum` command that makes a call, with `flags` added."""
    words = ["websum", *command_name(following.tool).split()]
    positional = load_tool(following.tool).positional
    for name, value in following.arguments.items():
        if name == positional and not _LIKE_AN_OPTION.match(str(value)):
            words.append(str(value))
        elif isinstance(value, bool):
            words.append(option_name(name if value else f"no_{name}"))
        elif name != positional:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [option_name(name), item if isinstance(item, str) else json.dumps(item)]
    words += flags
    if _LIKE_AN_OPTION.match(str(following.arguments.get(positional, ""))):
        words += ["--", following.arguments[positional]]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Quote a word for a shell. One that is unsafe to show goes in `$'…'`, where a shell reads escapes."""
    if escape_unsafe(word) == word:
        return shlex.quote(word)
    escaped = word.replace("\\", "\\\\").replace("'", "\\'")
    return f"$'{escape_unsafe(escaped, _as_octal)}'"


def _as_octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))
