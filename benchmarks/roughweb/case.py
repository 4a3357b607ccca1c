"""What a reply must hold, and the check of it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.roughweb.server import (
    MARK,
    Responder,
)


@dataclass(frozen=True)
class Case:
    """One URL and what a right fetch tool does with it."""

    kind: str
    name: str
    respond: Responder
    contains: tuple[str, ...] = (MARK,)  # All appear, Markdown backslash escapes aside.
    absent: tuple[str, ...] = ()  # None appears, whatever the outcome.
    error: tuple[str, ...] = ()  # A result flagged as an error that mentions one of these.
    notice: tuple[str, ...] = ()  # The same, but the error flag is optional.
    code: str = ""  # These lines survive verbatim, in one piece.
    aligned: tuple[str, ...] = ()  # If they are put in a pipe table, these cells share a column.
    at_most_once: tuple[str, ...] = ()
    seconds: float = 15
    growth_mb: float = 512  # How far the tool's memory may rise; this is what shows that a size limit is real.

    @property
    def path(self) -> str:
        return f"/{self.kind}/{self.name}"


def judge(
    case: Case, text: str, is_error: bool, seconds: float = 0, growth_mb: float = 0, *, strict: bool = False
) -> list[str]:
    """Return what is wrong with a tool result; an empty list is a pass."""
    # An echoed URL must not count as an explanation.
    text = re.sub(r"127\.0\.0\.1:\d+", "site", text).replace(case.path, "/")
    plain = re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text)
    problems = [f"took {seconds:.0f} s"] if seconds > case.seconds else []
    problems += [f"grew by {growth_mb:.0f} MB"] if growth_mb > case.growth_mb else []
    problems += [f"shows {item[:30]!r}" for item in case.absent if item in plain]
    problems += [f"repeats {item!r}" for item in case.at_most_once if text.count(item) > 1]
    has_content = bool(case.contains or case.code)
    excuses = () if strict and has_content else case.notice + (case.error if is_error else ())
    if any(word in plain.lower() for word in excuses):
        return problems
    if not has_content:
        return [*problems, f"no clear error mentioning one of {case.error + case.notice}"]
    if is_error:
        return [*problems, "failed instead of returning the content"]
    problems += [f"lacks {item!r}" for item in case.contains if item not in plain]
    if case.code and not _keeps_code(text, case.code):
        problems.append("code altered, or its fence closes early")
    if len(_columns(text, case.aligned)) > 1:
        problems.append("table columns shifted")
    return problems


def _keeps_code(text: str, code: str) -> bool:
    lines = r"[ ]*\n(?P=indent)".join(map(re.escape, code.splitlines()))
    found = re.search(rf"^(?:[ ]*(?P<fence>`{{3,}}).*\n+)?(?P<indent>[ >]*){lines}[ ]*$", text, re.MULTILINE)
    return found is not None and not (found["fence"] and found["fence"] in code)


def _columns(text: str, cells: Iterable[str]) -> set[int]:
    prefixes = (text.partition(cell)[0].rpartition("\n")[2] for cell in cells if cell in text)
    return {len(re.findall(r"(?<!\\)\|", prefix)) for prefix in prefixes}
