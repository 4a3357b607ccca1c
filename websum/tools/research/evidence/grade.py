"""How well some passages cover a question. It counts words, so it tells whether to search on, not what is true."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from websum.core.document import Passage
from websum.core.render import clip
from websum.excerpt.rank import coverage

STRONG, WEAK = 0.6, 0.35
_BEST_PASSAGES = 24
_TOPIC_TOKENS = 10


@dataclass(frozen=True, slots=True)
class Grade:
    coverage: dict[str, float]  # By topic, from 0 to 1.

    @classmethod
    def of(cls, topics: Sequence[str], passages: Sequence[Passage]) -> Grade:
        """A topic's words must meet in one passage: scattered over unrelated pages they show nothing."""
        best = passages[:_BEST_PASSAGES]
        return cls({topic: max((coverage(topic, [passage]) for passage in best), default=0.0) for topic in topics})

    @property
    def level(self) -> Literal["strong", "weak", "none"]:
        if not self.weak_topics:
            return "strong"
        return "weak" if max(self.coverage.values()) >= WEAK else "none"

    @property
    def weak_topics(self) -> list[str]:
        return [topic for topic, share in self.coverage.items() if share < STRONG]

    def data(self) -> dict[str, object]:
        shares = [{"query": clip(topic, 40), "coverage": round(share, 2)} for topic, share in self.coverage.items()]
        return {"grade": self.level, "coverage": shares}

    def sentence(self, *, by_topic: bool = True) -> str:
        if len(self.coverage) == 1 or not by_topic:
            return f"Evidence: {self.level} (coverage {min(self.coverage.values()):.0%})."
        shares = (
            f'"{clip(" ".join(topic.split()), _TOPIC_TOKENS)}" {share:.0%}' for topic, share in self.coverage.items()
        )
        return f"Evidence: {self.level}. Coverage: {', '.join(shares)}."
