"""Runs the choosers in turn. Each refines the one before, and its failure costs only a note."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress, no_progress
from websum.excerpt.choice import Choice
from websum.excerpt.model.chunk_loop import with_margin
from websum.excerpt.model.memory import ExcerptRequest, Memory
from websum.excerpt.model.picking import Picking
from websum.excerpt.model.prompt import excerpt_prompt
from websum.excerpt.rank import Ranking, rank
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.text.tokens import count_tokens

if TYPE_CHECKING:
    from websum.excerpt.semantic import SemanticTier
    from websum.llm import Model
    from websum.store import Store

RANKER, RERANKER, MODEL = "the built-in ranker", "the reranker", "the model"
_FITS = 0.8  # Of the budget. Labels and notes take the rest.


class Excerpter:
    def __init__(self, settings: Settings, model: Model | None, semantic: SemanticTier | None, store: Store) -> None:
        self._settings, self._model, self._semantic, self._store = settings, model, semantic, store
        self._template = excerpt_prompt(settings) if model else ""

    async def choose(
        self,
        scopes: Sequence[Passage],
        question: str,
        *,
        keywords: str = "",
        budget: int,
        deadline: float,
        progress: Progress = no_progress,
        use_model: bool = True,
        pages: int = 1,
    ) -> Choice:
        """`deadline` is the `time.monotonic()` at which the reply must leave. A call's `pages` share one limit."""
        model = self._model if use_model and any(scope.document.blocks for scope in scopes) else None
        question, deadline = question.strip(), with_margin(deadline)
        choice = Choice(await in_thread(rank, scopes, question, keywords), RANKER)
        if self._semantic and question:
            now = time.monotonic()
            progress("reranking")
            choice = await _refine(choice, self._semantic, now + (deadline - now) / (3 if model else 1))
        if model is None or await in_thread(_is_given_by_structure, choice.ranking, budget):
            return choice

        request = ExcerptRequest(scopes, question or keywords, keywords, budget, self._template, pages)
        memory = Memory(self._store, self._settings, request)
        findings = await in_thread(memory.recall)
        known = findings.tokens_spent
        picking = await in_thread(Picking, model, request, choice.ranking, findings, deadline, progress)
        await picking.run()
        if picking.is_settled and findings.tokens_spent > known:
            await in_thread(memory.remember, findings)
        return _with_picks(choice, picking)


def _is_given_by_structure(ranking: Ranking, budget: int) -> bool:
    """Such as the releases between two versions. If they fit, a model could only spend its time copying them."""
    return ranking.is_looked_up and sum(count_tokens(whole.text, budget) for whole in ranking.wholes) < budget * _FITS


async def _refine(choice: Choice, semantic: SemanticTier, deadline: float) -> Choice:
    try:
        refined = await semantic.refine(choice.ranking, deadline=deadline)
    except ModelError as error:
        return replace(choice, notes=(str(error),), partial=True)
    return choice if refined is choice.ranking else Choice(refined, RERANKER)


def _with_picks(choice: Choice, picking: Picking) -> Choice:
    picks, error = tuple(picking.findings.picks), picking.error
    share = picking.describe_share(picking.request.scopes)
    if error and error.code == "model_timeout" and picking.share_read:
        resumes = picking.is_settled and picking.findings.read
        advice = "The same call again reads on." if resumes else error.hint
        note = f"The model ran out of time after reading {share}. {advice}"
    elif error:
        note = f"The model read {share}, then failed. {error}" if picking.share_read else str(error)
    elif not picks:
        outcome = "quoted nothing that is there" if picking.misquoted else "found nothing"
        limited = ", as WEBSUM_MODEL_INPUT_TOKENS allows," if picking.is_at_limit else ""
        note = f"The model read {share}{limited} and {outcome}."
    elif picking.is_answered and picking.share_read < 1:
        note = f"The model read {share}, which held the answer."
    elif picking.is_at_limit:
        note = f"The model read {share}, as WEBSUM_MODEL_INPUT_TOKENS allows."
    else:
        note = f"The model read {share}{'' if picking.share_read == 1 else ', which filled the reply'}."
    chooser = choice.chooser
    if picks:
        chooser = f"{MODEL} and {chooser}" if choice.ranking.matched else MODEL
    partial = choice.partial or (error is not None and error.code != "no_model")
    is_complete = picking.is_answered or picking.share_read >= 1
    # What its keywords find is of no use once the model has read that and chosen, or found nothing there.
    suggested = picking.suggested if not picks and (picking.misquoted or not picking.findings.read) else None
    return Choice(choice.ranking, chooser, (note, *choice.notes), partial, picks, is_complete, suggested)
