"""The arguments of `fetch_url`, read as leniently as models and people write them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from websum.core.document import View
from websum.settings import Lowered
from websum.text.links import LinkStyle
from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url, joined

MAX_TARGETS = 5
_HOST = r"(?:(?:[\w-]{1,63}\.){1,9}[\w-]{2,63}|localhost)"
_BETWEEN_TARGETS = re.compile(
    rf""",?(?<!\s)\s++(?=[<"']?(?: (?:https?|file):/ | stdin: | (?:ws:)?[0-9a-f]{{10}}@\d | ws:[0-9a-f]{{10}} | www\.
        | (?:pypi|pip|npm|crates?|cargo):
        | {_HOST}(?:/|:\d) | (?:[\w-]{{1,63}}\.){{1,9}}(?:com|org|net|edu|gov|io|dev)(?![\w.]) ))
    | ,?\n(?={_HOST}(?:\s|$))""",
    re.IGNORECASE | re.VERBOSE,
)


def _without_label(value: object) -> object:
    """Replies label blocks as `[b12]` or `[b12-14]`, and models copy the label."""
    label = isinstance(value, str) and re.fullmatch(r"[\[# ]*b?(\d+)(?:[-–]b?\d+)?[\] ]*", value, re.IGNORECASE)
    return label[1] if label else value


def _as_ref(value: str) -> str:
    """Models drop a ref's `ws:`, which leaves a login and a host, or put the label after it as it was shown."""
    ref = re.fullmatch(r"(?:ws:)?([0-9a-f]{10}@\d{1,9})(?:[ #:\[]+(b[\d+–b-]+)\]?)?", value, re.IGNORECASE)
    return value if not ref else f"ws:{ref[1]}#{ref[2]}" if ref[2] else f"ws:{ref[1]}"


def split_targets(text: str) -> list[str]:
    """White space parts URLs only where another begins, since people also leave spaces inside one."""
    return [_as_ref(target.strip()) for target in _BETWEEN_TARGETS.split(text.strip(" \n,"))]


def _as_alternatives(value: object) -> object:
    """Only a real list is joined, since a text to find may itself look like JSON."""
    return joined(" | ", value) if isinstance(value, list | tuple) else value


def _few_targets(text: str) -> str:
    if (count := len(set(split_targets(text)))) > MAX_TARGETS:
        raise ValueError(f"{count} URLs are more than the {MAX_TARGETS} that one call reads")
    return text


class FetchArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = {"prompt": "context", "query": "context", "deadline": "timeout"}
    unlisted: ClassVar[frozenset[str]] = frozenset({"timeout"})

    url: Annotated[Url, BeforeValidator(partial(joined, "\n")), AfterValidator(_few_targets)] = Field(
        description="URL or ws: ref, or up to 5 with spaces between. #fragment selects a section."
    )
    context: Annotated[Question, BeforeValidator(partial(joined, "; "))] = Field(
        "", description="Your question about the page."
    )
    keywords: Keywords = Field(
        "", description="Always give: your guesses at the exact words and names in the answer, comma-separated."
    )
    max_tokens: MaxTokens = None
    start: Annotated[int, BeforeValidator(_without_label)] | None = Field(
        None, ge=0, description="Read in order from this block number."
    )
    find: Annotated[Question, BeforeValidator(_as_alternatives)] = Field(
        "", description="Exact text, or several as a | b; returns each block that has one."
    )
    selector: Question = Field("", description="CSS selector to keep.")
    exclude: Question = Field("", description="CSS selector to drop.")
    format: Annotated[Literal["markdown", "text", "html", "image"], Lowered] = Field(
        "markdown", description="Default markdown. image: a picture, or a PDF's #page=N."
    )
    links: Annotated[LinkStyle, Lowered] | None = Field(None, description="Default inline; strip in excerpts.")
    max_age: MaxAge = None
    render: bool = Field(False, description="Run the page's scripts in a browser.")
    follow: bool | None = Field(None, description="false: this page only. true: search its site further.")
    timeout: Deadline = None

    @model_validator(mode="after")
    def _one_image(self) -> Self:
        if self.format == "image" and len(self.targets) > 1:
            raise ValueError("format=image takes one URL")
        return self

    @property
    def view(self) -> View:
        return View() if self.format == "image" else View(self.selector, self.exclude, self.format)

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(split_targets(self.url)))
