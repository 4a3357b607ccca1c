"""Choosing the passages for a question: the ranker first, then embeddings or a reranker, and then a chat model.

Each step refines the one before, and its failure costs only a note.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress, no_progress
from websum.excerpt.choice import Choice, RankerPart
from websum.excerpt.entries import entry_around, with_owner
from websum.excerpt.model.picking import ExcerptRequest, Memory, Picking
from websum.excerpt.model.prompt import excerpt_prompt
from websum.excerpt.model.quotes import overlaps, scope_of
from websum.excerpt.model.reading import with_margin
from websum.excerpt.rank import Ranking, rank
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.text.tokens import count_tokens

if TYPE_CHECKING:
    from websum.excerpt.semantic import SemanticTier
    from websum.llm import Model
    from websum.store import Store

RANKER = "the built-in ranker"
RERANKER = "the reranker"
MODEL = "the model"
_SURE = 0.8  # From this probability on, the ranker is sure that a unit holds the answer.
_HOPELESS = 0.2  # Below this probability of an answer, the ranker's passages are no great loss.
_HITS_TO_AGREE_WITH = 3  # A model agrees with the ranker if it picks one of so many best hits.
_MAX_TRUST = 3  # After so many calls that go the other way, trust is lost or regained.
_PASSAGES_SHARE = 0.8  # Passages get this share of the budget. Labels and notes take the rest.


class Excerpter:
    """Improves the ranker's choice with whichever models are set up. If one fails, that choice stands."""

    def __init__(self, settings: Settings, model: Model | None, semantic: SemanticTier | None, store: Store) -> None:
        self._settings, self._model, self._semantic, self._store = settings, model, semantic, store
        self._template = excerpt_prompt(settings) if model else ""
        self._trust = 0  # It rises when the model agrees with a good match of the ranker, and falls when it does not.

    async def choose(self, scopes: Sequence[Passage], question: str, *, keywords: str = "", **limits: Any) -> Choice:
        """Choose from `scopes`, which may be pages or parts of pages. The limits are those of `improve`."""
        return await self.improve(await in_thread(rank, scopes, question, keywords), **limits)

    async def improve(
        self,
        ranking: Ranking,
        *,
        budget: int,
        deadline: float,
        progress: Progress = no_progress,
        use_model: bool = True,
        pages: int = 1,
    ) -> Choice:
        """Have the configured models choose again from what was ranked. A failing model never makes this raise.

        `deadline` is the `time.monotonic()` at which the reply must leave. A call that chooses from several `pages`,
        one at a time, shares the model's input limit among them.
        """
        scopes = [page.scope for page in ranking.pages]
        question, keywords = ranking.question.text, ", ".join(ranking.question.keywords)
        model = self._model if use_model and any(scope.document.blocks for scope in scopes) else None
        choice, deadline = Choice(ranking, RANKER), with_margin(deadline)
        if self._semantic and question:
            now = time.monotonic()
            progress("reranking")
            choice = await _refine(choice, self._semantic, now + (deadline - now) / (3 if model else 1))
        if model is None or await in_thread(_is_given_by_structure, choice.ranking, budget):
            return choice

        request = ExcerptRequest(scopes, question or keywords, keywords, budget, self._template, pages)
        memory = Memory(self._store, self._settings, request)
        findings = await in_thread(memory.recall)
        known = len(findings.read)
        picking = await in_thread(Picking, model, request, choice.ranking, findings, deadline, progress)
        await picking.run()
        if picking.is_worth_saving and len(findings.read) > known:
            await in_thread(memory.remember, findings)
        return await in_thread(self._with_picks, choice, picking)

    def _with_picks(self, choice: Choice, picking: Picking) -> Choice:
        """Return the choice with the model's picks, and with the part that the ranker still has in it."""
        findings, scopes, error = picking.findings, picking.request.scopes, picking.error
        picks = tuple(with_owner(pick, scope_of(pick, scopes)) for pick in findings.picks)
        part, chooser = self._ranker_part(picking), choice.chooser
        sure = tuple(_sure_passages(picking)) if part == "adds" else ()
        if picks:
            chooser = f"{MODEL} and {chooser}" if sure or (part != "adds" and picking.ranking.matched) else MODEL
        # The main points of a page are sentences from all over it, which must not grow.
        grown = picks if picking.request.question else ()
        # The model's keywords may be junk. They count only if it is believed, and has picks or the ranker has little.
        ranking = picking.ranking if part != "leads" and (picks or choice.ranking.is_weak) else choice.ranking
        return Choice(
            ranking,
            chooser,
            notes=(_describe_reading(picking), *choice.notes),
            partial=choice.partial or (error is not None and error.code != "no_model"),
            picks=picks,
            is_complete=findings.stop == "answered" or picking.share_read == 1,
            entries=tuple(entry_around(pick, within=scope_of(pick, scopes)) for pick in grown),
            ranker_part=part,
            sure_passages=sure,
            can_read_on=findings.stop == "gave up",
        )

    def _ranker_part(self, picking: Picking) -> RankerPart:
        """Decide how far the model overrules the ranker.

        A weak model says ANSWERED or NONE at random. So a model is believed only while it mostly picks what the ranker
        expects, or where the ranker has little hope of an answer itself.
        """
        findings, ranking = picking.findings, picking.ranking
        if findings.rambled:
            return "leads"
        if findings.picks and not ranking.is_weak:
            agrees = any(overlaps(hit, pick) for hit in ranking.hits()[:_HITS_TO_AGREE_WITH] for pick in findings.picks)
            self._trust = max(-_MAX_TRUST, min(self._trust + (1 if agrees else -1), _MAX_TRUST))
        if findings.picks and self._trust == -_MAX_TRUST:
            return "leads"
        if picking.error or (self._trust <= 0 and ranking.answered >= _HOPELESS):
            return "fills"
        if findings.picks:
            return "adds" if findings.stop == "answered" or picking.share_read == 1 else "fills"
        return "none" if findings.read and picking.is_worth_saving else "fills"


def _is_given_by_structure(ranking: Ranking, budget: int) -> bool:
    """Tell whether a lookup, such as for the releases between two versions, has an answer that fits the reply."""
    return (
        ranking.is_looked_up
        and sum(count_tokens(whole.text, budget) for whole in ranking.wholes) < budget * _PASSAGES_SHARE
    )


async def _refine(choice: Choice, semantic: SemanticTier, deadline: float) -> Choice:
    try:
        refined = await semantic.refine(choice.ranking, deadline=deadline)
    except ModelError as error:
        return replace(choice, notes=(str(error),), partial=True)
    return choice if refined is choice.ranking else Choice(refined, RERANKER)


def _sure_passages(picking: Picking) -> Iterator[Passage]:
    """Yield the ranker's best entry for each part of the question, if it is sure of it and the model passed it over."""
    ranking = picking.ranking
    for part in range(len(ranking.question.parts)):
        for hit in (hit for hit in ranking.hits(part)[:1] if (hit.score or 0) >= _SURE):
            entry = entry_around(hit, within=scope_of(hit, picking.request.scopes))
            if not any(overlaps(entry.passage, pick) for pick in picking.findings.picks):
                yield from entry.passages


def _describe_reading(picking: Picking) -> str:
    """Say how much the model read, what came of it, and why it stopped there."""
    findings, error, share = picking.findings, picking.error, picking.describe_share(picking.request.scopes)
    if error and not picking.share_read:
        return str(error)
    if error and error.code == "model_timeout":
        advice = "The same call again reads on." if picking.is_worth_saving and findings.read else error.hint
        return f"The model ran out of time after reading {share}. {advice}"
    if error:
        return f"The model read {share}, then failed. {error}"
    reasons = {
        "answered": "which held the answer",
        "full": "which filled the reply",
        "limit": picking.describe_limit(),
        "gave up": "where the answer would be likeliest",
    }
    reason = reasons.get(findings.stop) if picking.share_read < 1 else None
    outcome = "" if findings.picks else "quoted nothing that is there" if picking.misquoted else "found nothing"
    ending = f", {reason}" if reason else ""
    if outcome:
        ending += f", and {outcome}" if reason else f" and {outcome}"
    return f"The model read {share}{ending}."
