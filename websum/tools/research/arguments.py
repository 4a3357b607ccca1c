"""What `research` takes, and what each depth stands for."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from websum.settings import Lowered
from websum.tools.arguments import Deadline, MaxAge, MaxTokens, Phrases, Question
from websum.tools.research.evidence.filters import SearchArguments, SessionId


class Depth(NamedTuple):
    pages: int
    seconds: float
    retries: bool = False
    linked_pages: int = 0


DEPTHS = {
    "fast": Depth(3, 15),
    "balanced": Depth(8, 30),
    "thorough": Depth(14, 60, retries=True),
    "deep": Depth(14, 120, retries=True, linked_pages=8),
}


class Research(SearchArguments):
    synonyms: ClassVar = SearchArguments.synonyms | {"context": "objective", "limit": "top_k", "queries": "sub_queries"}
    unlisted: ClassVar = frozenset({"max_age"})

    objective: Question = Field("", description="What you need it for; steers the choice of passages.")
    sub_queries: Phrases = Field(default_factory=list, description="Up to 5 more searches.")
    depth: Annotated[Literal["fast", "balanced", "thorough", "deep"], Lowered] = Field(
        "balanced", description="deep follows index pages and returns a report."
    )
    top_k: int | None = Field(None, ge=1, le=200, description="Passages at most.")
    max_pages: int | None = Field(None, ge=1, description="Pages to read, up to 30.")
    auto_retry: bool | None = Field(None, description="Search once more if the evidence is weak.")
    response_format: Annotated[Literal["concise", "detailed"] | None, Lowered] = None
    session_id: SessionId = ""
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None
