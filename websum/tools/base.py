"""What a tool is, and what it is given for one call."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from websum.core.budget import Budget
from websum.core.download import Download
from websum.core.progress import Progress, no_progress
from websum.core.result import NextCall, Result
from websum.services import Services
from websum.settings import Settings
from websum.tools.arguments import Arguments
from websum.tools.commands import shell_command

A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Call:
    services: Services
    progress: Progress = no_progress
    face: Literal["python", "cli", "stdio", "http"] = "python"  # Over "http", callers must not see each other's state.
    patience: float | None = None  # Seconds after which the client gives up; set when it takes no progress.
    local: Download | None = None  # A file that the CLI or a program read itself. No MCP call has one.
    flags: tuple[str, ...] = ()  # Those of the command line, which the next command needs too.
    started: float = field(default_factory=time.monotonic)

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def over_mcp(self) -> bool:
        return self.face in ("stdio", "http")

    def budget(self, max_tokens: int | None) -> Budget:
        settings = self.settings
        limit = min(max_tokens, settings.max_tokens_ceiling or max_tokens) if max_tokens else settings.max_tokens
        return Budget(limit, settings.structured if self.over_mcp else "off", settings.deep_links, self._spell)

    def deadline(self, seconds: float | None, default: float) -> float:
        """The `time.monotonic()` by which to reply, for a `deadline` argument of `seconds`."""
        allowed = seconds or min(default, self.patience or default)
        return self.started + min(allowed, self.settings.deadline_ceiling or allowed)

    def model_deadline(self, seconds: float | None = None) -> float:
        """The same for a call whose slow part is the model. SUMMARIZER_TIMEOUT is the model's own, and starts now."""
        if not seconds and (allowed := self.settings.summarizer_timeout):
            seconds = time.monotonic() - self.started + allowed
        return self.deadline(seconds, 600)

    def _spell(self, following: NextCall) -> NextCall:
        if self.face == "cli":
            return replace(following, command=shell_command(following, self.flags))
        if self.over_mcp and following.tool == "fetch_url" and self.settings.tool_alias:
            return replace(following, tool=self.settings.tool_alias)
        return following


@dataclass(frozen=True)
class Tool(Generic[A]):
    """Each tool module ends in `TOOL = Tool(...)`. `run` raises WebsumError for an expected failure."""

    name: str
    description: str  # Read by a model on every turn, so short.
    arguments: type[A]
    run: Callable[[Call, A], Awaitable[Result]]
    positional: str = ""  # The argument that the CLI takes without an option name.
    open_world: bool = True  # It reaches the network.
