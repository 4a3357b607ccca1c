"""The semantic tier: embeddings find candidates, a reranker orders them, and either can work alone."""

from __future__ import annotations

import asyncio
import time
from array import array
from collections.abc import Sequence
from dataclasses import replace
from operator import mul
from weakref import WeakKeyDictionary

from websum.core.errors import ModelError
from websum.excerpt.rank.page_index import PageIndex
from websum.excerpt.rank.ranking import Ranking
from websum.excerpt.rank.scoring import Scores
from websum.excerpt.semantic.endpoints import EmbeddingsEndpoint, RerankEndpoint
from websum.excerpt.semantic.fusion import as_logits, fuse
from websum.excerpt.semantic.language_probe import LanguageProbe
from websum.excerpt.semantic.local_models import LocalEmbedder, LocalModel, LocalReranker
from websum.runtime.deadline import checkpoint, in_thread
from websum.settings import Settings

_RERANKED, _RERANKED_FOR_A_PART = 20, 12
_MOST_RERANKED = 256  # When words find little, the reranker reads on until it meets an answer.
_MOST_EMBEDDED = 2000
_RERANKER_TRUST, _EMBEDDINGS_TRUST = 0.6, 0.6
_ANSWER_LOGIT, _NONSENSE_LOGIT = 0.0, -10.0
_BATCH = 32  # The most that some servers take at once.
_LONGEST_QUESTION = 400  # Characters. A question and a passage share the model's 512 tokens.
_MOST_SECONDS, _MOST_LOADING_SECONDS, _SPARE_SECONDS = 60.0, 60.0, 10.0
_REST_SECONDS = 30.0


class SemanticTier:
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
        if not ranking.question.strip() or len(ranking.candidates) < 2:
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
        assert self._embedder
        await _ready(self._embedder, deadline)
        candidates, stop_by = ranking.candidates, _halfway(deadline)
        vectors: dict[int, array[float]] = {}
        async with _until(deadline):
            if not await self._embedder_probe.can_read(ranking):
                return ranking
            asked = await self._embedder.embed(_questions(ranking))
            kept = [self._vectors.setdefault(page, {}) for page in candidates.pages]
            missing = []
            for number in await in_thread(_reading_order, ranking, 0, _MOST_EMBEDDED):
                place = candidates.place(number)
                if vector := kept[place].get(number - candidates.offsets[place]):
                    vectors[number] = vector
                else:
                    missing.append(number)
            for at in range(0, len(missing), _BATCH):
                if at and time.monotonic() > stop_by:  # The next call on this page goes on from here.
                    break
                batch = missing[at : at + _BATCH]
                embedded = await self._embedder.embed([candidates.text(number) for number in batch])
                for number, vector in zip(batch, embedded, strict=True):
                    place = candidates.place(number)
                    vectors[number] = kept[place][number - candidates.offsets[place]] = vector

        def fused(scores: Scores, question: array[float]) -> Scores:
            checkpoint()
            cosines = {number: _cosine(question, vector) for number, vector in vectors.items()}
            return fuse(scores, cosines, _EMBEDDINGS_TRUST)

        return replace(ranking, scores=await in_thread(tuple, map(fused, ranking.scores, asked)))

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
            for turn, question in enumerate(_questions(ranking)):
                opinions = await self._judge(ranking, turn, question, stop_by)
                fused.append(await in_thread(fuse, ranking.scores[turn], opinions, _RERANKER_TRUST))
        return replace(ranking, scores=tuple(fused))

    async def _judge(self, ranking: Ranking, turn: int, question: str, stop_by: float) -> Scores:
        assert self._reranker
        size = _RERANKED_FOR_A_PART if turn else _RERANKED
        order = await in_thread(_reading_order, ranking, turn, _MOST_RERANKED)
        opinions: Scores = {}
        for at in range(0, len(order), size):
            batch = order[at : at + size]
            scores = await self._reranker.score(question, [ranking.candidates.text(number) for number in batch])
            opinions.update(zip(batch, scores, strict=True))
            has_answer = max(as_logits(opinions).values()) >= _ANSWER_LOGIT
            if has_answer or len(ranking.orders[turn]) > size or time.monotonic() > stop_by:
                break
        opinions = as_logits(opinions)
        return opinions if ranking.scores[turn] or max(opinions.values()) > _NONSENSE_LOGIT else {}


async def _ready(model: object, deadline: float) -> None:
    if isinstance(model, LocalModel):
        await model.wait_until_ready(min(deadline - time.monotonic() - _SPARE_SECONDS, _MOST_LOADING_SECONDS))


def _cosine(one: array[float], other: array[float]) -> float:
    return float(sum(map(mul, one, other)))


def _questions(ranking: Ranking) -> Sequence[str]:
    """One for each of the ranking's scores."""
    return [question[:_LONGEST_QUESTION] for question in (ranking.question, *ranking.parts)][: len(ranking.scores)]


def _reading_order(ranking: Ranking, turn: int, count: int) -> list[int]:
    """The best units, and then units that match nothing, spread evenly over the pages."""
    best, scores = ranking.orders[turn][:count], ranking.scores[turn]
    if len(best) == count:
        return best
    rest = [number for number in range(len(ranking.candidates)) if number not in scores]
    wanted = min(count - len(best), len(rest))
    return best + [rest[place * len(rest) // wanted] for place in range(wanted)]


def _until(deadline: float) -> asyncio.Timeout:
    return asyncio.timeout(min(deadline - time.monotonic(), _MOST_SECONDS))


def _halfway(deadline: float) -> float:
    """When to stop taking on more work than the least that is useful."""
    now = time.monotonic()
    return now + min((deadline - now) / 2, _SPARE_SECONDS)
