from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from websum.core.document import Format
from websum.settings import Lowered
from websum.text.links import LinkStyle
from websum.tools.arguments import Arguments, Deadline, MaxAge, MaxTokens, Question, Url


def _without_label(value: object) -> object:
    """Replies label blocks as `[b12]` or `[b12-14]`, and models copy the label."""
    label = isinstance(value, str) and re.fullmatch(r"[\[# ]*b?(\d+)(?:[-–]b?\d+)?[\] ]*", value, re.IGNORECASE)
    return label[1] if label else value


def _as_ref(value: str) -> str:
    """Models drop a ref's `ws:`, which leaves a login and a host, or put the label after it as it was shown."""
    ref = re.fullmatch(r"(?:ws:)?([0-9a-f]{10}@\d{1,9})(?:[ #:\[]+(b[\d+–b-]+)\]?)?", value, re.IGNORECASE)
    return value if not ref else f"ws:{ref[1]}#{ref[2]}" if ref[2] else f"ws:{ref[1]}"


def _one_text(value: object) -> object:
    """Models send keywords as a list."""
    return "; ".join(map(str, value)) if isinstance(value, list) else value


def _unless_zero(value: object) -> object:
    return None if value in (0, "0") else value


class FetchArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = {"prompt": "context", "query": "context", "deadline": "timeout"}
    unlisted: ClassVar[frozenset[str]] = frozenset({"timeout"})

    url: Annotated[Url, AfterValidator(_as_ref)] = Field(
        description="URL, or a ws: ref from a reply. #fragment selects a section."
    )
    context: Annotated[Question, BeforeValidator(_one_text)] = Field(
        "", description="What you want from the page: a question or keywords."
    )
    max_tokens: MaxTokens = None
    start: Annotated[int, BeforeValidator(_without_label)] | None = Field(
        None, ge=0, description="Read in order from this block number."
    )
    find: Question = Field("", description="Exact text to find; returns each block that has it.")
    selector: Question = Field("", description="CSS selector to keep.")
    exclude: Question = Field("", description="CSS selector to drop.")
    format: Annotated[Format, Lowered] = Field("markdown", description="Default markdown.")
    links: Annotated[LinkStyle, Lowered] | None = Field(None, description="Default inline; strip in excerpts.")
    max_age: MaxAge = None
    timeout: Annotated[Deadline, BeforeValidator(_unless_zero)] = None
