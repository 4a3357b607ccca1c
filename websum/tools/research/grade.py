"""How well some passages cover a question. It counts words, so it tells whether to search on, not what is true."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from websum.core.document import Passage
from websum.core.render import clip
from websum.excerpt.question import parse_question
from websum.excerpt.rank import coverage, not_in
from websum.excerpt.rank.index import commonness
from websum.runtime.deadline import checkpoint
from websum.text.words import stem, terms

STRONG = 0.6  # For strong evidence, one passage must hold this share of a topic's words.
WEAK = 0.35  # Below this share, there is none.
_BEST_PASSAGES = 24  # Only so many are graded.
_TOPIC_TOKENS = 10  # The reply cuts a topic to so many tokens.
_RAREST_WORDS = 2  # Of a topic's ordinary words, so many must be in the passage.
_LEAST_RARE = 400  # A word is rare from this place among English words: "port" and "size" are, "work" is not.
_WORDS_NAMED = 5  # The reply names so many of the words that the passages lack.
_WORD_TOKENS = 12


class Support(NamedTuple):
    """What the best single passage holds of a topic. Words that are scattered over unrelated pages show nothing."""

    coverage: float = 0.0
    lacking: tuple[str, ...] = ()  # The passage lacks these of the topic's names and rarest words.

    @property
    def is_strong(self) -> bool:
        return self.coverage >= STRONG and not self.lacking


@dataclass(frozen=True, slots=True)
class Grade:
    """How well the passages cover each topic of a question."""

    support: dict[str, Support]  # The keys are the topics.
    unfound: tuple[str, ...]  # These words are lacking in every passage, not only in the best.

    @classmethod
    def of(cls, topics: Sequence[str], passages: Sequence[Passage], keywords: str = "") -> Grade:
        support, unfound = {}, []
        for topic in topics:
            needed = _essential_words(topic)
            each = [_support(topic, needed, passage, keywords) for passage in passages[:_BEST_PASSAGES]]
            support[topic] = max(each, key=lambda one: (one.is_strong, one.coverage), default=Support())
            unfound += [word for word in support[topic].lacking if all(word in one.lacking for one in each)]
        return cls(support, tuple(dict.fromkeys(unfound)))

    @property
    def level(self) -> Literal["strong", "weak", "none"]:
        if not self.weak_topics:
            return "strong"
        return "weak" if max(one.coverage for one in self.support.values()) >= WEAK else "none"

    @property
    def weak_topics(self) -> list[str]:
        return [topic for topic, one in self.support.items() if not one.is_strong]

    def data(self) -> dict[str, object]:
        """Return the grade for the JSON envelope."""
        shares = [{"query": clip(topic, 40), "coverage": round(one.coverage, 2)} for topic, one in self.support.items()]
        return {"grade": self.level, "coverage": shares} | ({"not_found": self._lacking()} if self._lacking() else {})

    def sentence(self, *, by_topic: bool = True) -> str:
        """Return the reply's first line. Without `by_topic`, it gives only the lowest coverage."""
        if len(self.support) == 1 or not by_topic:
            said = f"Evidence: {self.level} (coverage {min(one.coverage for one in self.support.values()):.0%})."
        else:
            shares = (
                f'"{clip(" ".join(topic.split()), _TOPIC_TOKENS)}" {one.coverage:.0%}'
                for topic, one in self.support.items()
            )
            said = f"Evidence: {self.level}. Coverage: {', '.join(shares)}."
        where = "Not in any quote" if self.unfound else "Not in the same quote as the rest"
        return f"{said} {where}: {', '.join(self._lacking())}." if self._lacking() else said

    def _lacking(self) -> list[str]:
        words = self.unfound or dict.fromkeys(word for one in self.support.values() for word in one.lacking)
        return [clip(word, _WORD_TOKENS) for word in list(words)[:_WORDS_NAMED]]


def _essential_words(topic: str) -> list[str]:
    """Return a topic's names and rarest other words. Where rarity is equal or unknown, the longer word wins."""
    question = parse_question(topic)
    names = list(question.names)
    plain = [term.text for term, weight in question.weights.items() if term.kind == "word" and weight == 1]
    rare = [word for word in plain if word.isalpha() and word not in names and commonness(stem(word)) >= _LEAST_RARE]
    return names + sorted(rare, key=lambda word: (-commonness(stem(word)), -len(word)))[:_RAREST_WORDS]


def _support(topic: str, needed: Sequence[str], passage: Passage, keywords: str) -> Support:
    """Measure one passage against a topic, whose essential words are `needed`."""
    checkpoint()
    title = passage.document.metadata.title
    lacking = _absent(needed, "\n".join([title, *passage.headings, passage.text]))
    # A page that is named for its subject need not repeat the name in each passage.
    rest = topic
    for word in set(needed) - set(_absent(needed, title)):
        rest = rest.replace(word, " ")
    return Support(max(coverage(asked, [passage], keywords) for asked in {topic, rest}), tuple(lacking))


def _absent(wanted: Sequence[str], text: str) -> list[str]:
    """Return the words that a text does not have as words of their own."""
    held, unwritten = set(terms(text)), not_in(wanted, [text])
    return [word for word in wanted if word in unwritten or not held.issuperset(terms(word)[:1])]
