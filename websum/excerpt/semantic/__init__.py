"""Optional embeddings and rerankers, which refine the built-in ranking.

Embeddings find candidates, a reranker orders them, and either can work alone.
"""

from __future__ import annotations

import asyncio
import math
import time
from array import array
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from operator import mul
from statistics import fmean, pstdev
from weakref import WeakKeyDictionary

from websum.core.errors import ModelError
from websum.core.prompt_files import load_prompt
from websum.excerpt.entries import with_owner
from websum.excerpt.rank.index import PageIndex
from websum.excerpt.rank.ranking import Judgement, Ranking, Shares, UnitId
from websum.excerpt.semantic.models import EmbeddingsEndpoint, LocalEmbedder, LocalModel, LocalReranker, RerankEndpoint
from websum.runtime.deadline import checkpoint, in_thread
from websum.settings import Settings
from websum.text.scripts import is_unspaced
from websum.text.words import guess_language, words

_RERANKED = 20  # The reranker reads this many units at a time for the whole question.
_RERANKED_FOR_A_PART = 12
_MOST_RERANKED = 256  # When words find little, the reranker reads on until it meets an answer.
_MOST_EMBEDDED = 2000
_ANSWER_LOGIT = 0.0  # From this score on, a reranker takes a unit for an answer.
_NONSENSE_LOGIT = -10.0  # Up to this one, it sees no connection at all.
_BATCH = 32  # The most texts that some servers take at once.
# Most models read at most 512 tokens, which a question and a unit share. These are characters.
_LONGEST_QUESTION = 400
_LONGEST_HEADING = 100
_LONGEST_TEXT = 900
_MOST_SECONDS = 60.0  # One stage may take this long, and so may the loading of a local model.
_SPARE_SECONDS = 10.0  # Waiting for a model to load leaves this much of a call's time for using it.
_REST_SECONDS = 30.0  # A model that failed is left alone for this long.


class SemanticTier:
    """The configured embedder and reranker, with the vectors that they made and their recent failures."""

    def __init__(self, settings: Settings) -> None:
        self._reranker: RerankEndpoint | LocalReranker | None = None
        if settings.rerank_url:
            self._reranker = RerankEndpoint(settings, settings.rerank_url)
        elif settings.rerank_model:
            self._reranker = LocalReranker(settings, "rerank", settings.rerank_model)
        self._embedder: EmbeddingsEndpoint | LocalEmbedder | None = None
        if settings.embeddings_url:
            self._embedder = EmbeddingsEndpoint(settings, settings.embeddings_url)
        elif settings.embeddings_model:
            self._embedder = LocalEmbedder(settings, "embeddings", settings.embeddings_model)
        self._reranker_probe = LanguageProbe(self._reranker.score) if self._reranker else None
        self._embedder_probe = LanguageProbe(self._cosines)
        self._vectors: WeakKeyDictionary[PageIndex, dict[int, array[float]]] = WeakKeyDictionary()
        self._failures: dict[str, tuple[float, ModelError]] = {}

    def warm(self) -> None:
        """Begin to load a local model, without waiting for it."""
        for part in (self._embedder, self._reranker):
            if isinstance(part, LocalModel):
                part.start()

    async def refine(self, ranking: Ranking, *, deadline: float) -> Ranking:
        """A better ranking, or the same object if no model here reads its language. ModelError if none could help."""
        if not ranking.question.text or sum(len(page.layout.units) for page in ranking.pages) < 2:
            return ranking
        refined, failure = ranking, None
        for name, stage, is_set in (
            ("embeddings", self._with_embeddings, self._embedder),
            ("reranker", self._with_reranker, self._reranker),
        ):
            resting_until, error = self._failures.get(name, (0.0, None))
            if is_set and time.monotonic() < resting_until:  # A dead endpoint is not waited for on every call.
                failure = error and replace(error)
            elif is_set:
                now = time.monotonic()
                try:
                    shared = name == "embeddings" and self._reranker
                    refined = await stage(refined, (now + deadline) / 2 if shared else deadline)
                except TimeoutError:
                    failure = ModelError(
                        "semantic_timeout", f"The {name} ran out of time.", "Allow a later deadline.", True
                    )
                    if time.monotonic() - now > _SPARE_SECONDS / 2:
                        self._failures[name] = (time.monotonic() + _REST_SECONDS, failure)
                except ModelError as error:
                    failure = error
                    if error.code != "semantic_loading":
                        self._failures[name] = (time.monotonic() + _REST_SECONDS, replace(error))
        if failure and refined is ranking:
            raise failure
        return refined

    async def aclose(self) -> None:
        for part in (self._embedder, self._reranker):
            if part:
                await part.aclose()

    async def _with_embeddings(self, ranking: Ranking, deadline: float) -> Ranking:
        """Rank again with the likeness of vectors, embedding as many units as the time allows."""
        assert self._embedder
        await _ready(self._embedder, deadline)
        stop_by, kept = _halfway(deadline), [self._vectors.setdefault(page.page, {}) for page in ranking.pages]
        async with _until(deadline):
            if not await self._embedder_probe.can_read(ranking):
                return ranking
            asked = await self._embedder.embed([verdict.text[:_LONGEST_QUESTION] for verdict in ranking.verdicts])
            wanted = await in_thread(_reading_order, ranking, ranking.verdicts[0], _MOST_EMBEDDED)
            missing = [(place, number) for place, number in wanted if number not in kept[place]]
            for at in range(0, len(missing), _BATCH):
                if at and time.monotonic() > stop_by:  # The next call on this page goes on from here.
                    break
                batch = missing[at : at + _BATCH]
                embedded = await self._embedder.embed([_text(ranking, unit) for unit in batch])
                for (place, number), vector in zip(batch, embedded, strict=True):
                    kept[place][number] = vector
        vectors = {(place, number): kept[place][number] for place, number in wanted if number in kept[place]}

        def fused(verdict: Judgement, question: array[float]) -> Judgement:
            checkpoint()
            return _fused(verdict, {unit: _cosine(question, vector) for unit, vector in vectors.items()})

        return replace(ranking, verdicts=await in_thread(tuple, map(fused, ranking.verdicts, asked)))

    async def _cosines(self, query: str, texts: Sequence[str]) -> list[float]:
        assert self._embedder
        asked, *vectors = await self._embedder.embed([query, *texts])
        return [_cosine(asked, vector) for vector in vectors]

    async def _with_reranker(self, ranking: Ranking, deadline: float) -> Ranking:
        assert self._reranker and self._reranker_probe
        await _ready(self._reranker, deadline)
        fused, stop_by = [], _halfway(deadline)
        async with _until(deadline):
            if not await self._reranker_probe.can_read(ranking):
                return ranking
            for verdict in ranking.verdicts:
                fused.append(await in_thread(_fused, verdict, await self._judge(ranking, verdict, stop_by)))
        return replace(ranking, verdicts=tuple(fused))

    async def _judge(self, ranking: Ranking, verdict: Judgement, stop_by: float) -> Shares:
        """The reranker's scores for the best units, or for more of them if the words found few."""
        assert self._reranker
        size = _RERANKED if verdict is ranking.verdicts[0] else _RERANKED_FOR_A_PART
        order = await in_thread(_reading_order, ranking, verdict, _MOST_RERANKED)
        opinions: Shares = {}
        for at in range(0, len(order), size):
            batch = order[at : at + size]
            texts = [_text(ranking, unit) for unit in batch]
            opinions.update(
                zip(batch, await self._reranker.score(verdict.text[:_LONGEST_QUESTION], texts), strict=True)
            )
            has_answer = max(_as_logits(opinions).values()) >= _ANSWER_LOGIT
            if has_answer or len(verdict.shares) > size or time.monotonic() > stop_by:
                break
        opinions = _as_logits(opinions)
        return opinions if verdict.shares or max(opinions.values()) > _NONSENSE_LOGIT else {}


async def _ready(model: object, deadline: float) -> None:
    if isinstance(model, LocalModel):
        await model.wait_until_ready(min(deadline - time.monotonic() - _SPARE_SECONDS, _MOST_SECONDS))


def _cosine(one: array[float], other: array[float]) -> float:
    return float(sum(map(mul, one, other)))


def _reading_order(ranking: Ranking, verdict: Judgement, count: int) -> list[UnitId]:
    """The best units, and then units that match nothing, spread evenly over the pages."""
    best = verdict.order[:count]
    rest = [unit for unit in ranking.units() if unit not in verdict.shares] if len(best) < count else []
    wanted = min(count - len(best), len(rest))
    return best + [rest[place * len(rest) // wanted] for place in range(wanted)]


def _until(deadline: float) -> asyncio.Timeout:
    return asyncio.timeout(min(deadline - time.monotonic(), _MOST_SECONDS))


def _halfway(deadline: float) -> float:
    """When to stop taking on more work than the least that is useful."""
    now = time.monotonic()
    return now + min((deadline - now) / 2, _SPARE_SECONDS)


def _text(ranking: Ranking, unit: UnitId) -> str:
    """A unit as a model should read it: under its nearest titles, and without link targets."""
    hit = ranking.hit(unit)
    body = with_owner(replace(hit.passage, start=hit.page.layout.units[unit[1]].body, links="strip"), hit.scope)
    headings = " > ".join(heading[:_LONGEST_HEADING] for heading in body.headings[-2:])
    return "\n".join(filter(None, (headings, body.text)))[:_LONGEST_TEXT]


# Joining a model's opinion with the ranker's

_TRUST = 0.6  # The model's weight, from 0 to 1, among the units that it judged.
_STANDS_OUT = 1.5  # A unit with no word of the question must be this many standard deviations above the others.
_WEAKEST = 0.003  # Below this share of the best unit's probability, what the words say of a unit is noise.
_LEAST_SHARE = 0.3  # Divided by the square of its place, it is the least that a unit gets.


def _fused(verdict: Judgement, opinions: Shares) -> Judgement:
    """The verdict with its units in a new order.

    Models score on any scale, so both sides are measured in standard deviations. The units take over the old
    probabilities in their new order, so that a reply stays about as long as it would have been.
    """
    shares, best = verdict.shares, max(verdict.shares.values(), default=1)
    by_words = _standardized({unit: math.log(shares.get(unit, 0) / best + _WEAKEST) for unit in opinions})
    judged = {
        unit: _TRUST * opinion + (1 - _TRUST) * by_words[unit]
        for unit, opinion in _standardized(opinions).items()
        if unit in shares or opinion >= _STANDS_OUT
    }
    order = sorted(judged, key=lambda unit: (-judged[unit], unit)) + [u for u in verdict.order if u not in judged]
    values = [*sorted(shares.values(), reverse=True), *[0.0] * len(judged)]
    return replace(verdict, shares={u: max(values[at], _LEAST_SHARE / (at + 1) ** 2) for at, u in enumerate(order)})


def _as_logits(scores: Shares) -> Shares:
    """llama.cpp answers with logits, and vLLM and Jina with probabilities, whose small values all look alike."""
    if not all(0 <= score <= 1 for score in scores.values()):
        return scores
    return {unit: math.log((score + 1e-6) / (1 - score + 1e-6)) for unit, score in scores.items()}


def _standardized(values: Shares) -> Shares:
    if not values:
        return {}
    mean = fmean(values.values())
    spread = pstdev(values.values()) or 1
    return {unit: (value - mean) / spread for unit, value in values.items()}


# Languages

Score = Callable[[str, Sequence[str]], Awaitable[list[float]]]
_SAMPLE_UNITS = 8  # The language of the pages is told from this many units.
_FOREIGN_LETTERS = 0.03  # English has a few, in names and formulas.


class LanguageProbe:
    """Tells whether a model can read the language at hand. One that knows only English ranks others worse than BM25.

    It asks the model, once, to match questions in other languages with English answers that share no word with them.
    An endpoint does not say what its model knows. Chinese has its own questions, as many models know just it and
    English. A model that guesses gets all three of a group right once in 216 times.
    """

    def __init__(self, score: Score) -> None:
        self._score = score
        self._verdicts: dict[bool, bool] = {}

    async def can_read(self, ranking: Ranking) -> bool:
        best = _reading_order(ranking, ranking.verdicts[0], _SAMPLE_UNITS)
        asked = words(ranking.question.text)
        sample = words(" ".join(_text(ranking, unit) for unit in best))
        if _is_english(asked) and _is_english(sample):
            return True
        is_chinese = any(map(is_unspaced, asked + sample))
        if is_chinese not in self._verdicts:
            self._verdicts[is_chinese] = await self._passes(is_chinese)
        return self._verdicts[is_chinese]

    async def _passes(self, is_chinese: bool) -> bool:
        answers, *groups = (part.splitlines() for part in load_prompt("language_probe").strip().split("\n\n"))
        for line in groups[is_chinese]:
            right, _, question = line.partition(" ")
            scores = await self._score(question, answers)
            if scores.pop(int(right) - 1) <= max(scores):
                return False
        return True


def _is_english(text_words: list[str]) -> bool:
    letters = "".join(text_words)
    foreign = len(letters) - len(letters.encode("ascii", "ignore"))
    return foreign <= max(_FOREIGN_LETTERS * len(letters), 1) and guess_language(text_words) == "en"
