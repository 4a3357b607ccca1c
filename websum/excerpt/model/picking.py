"""The model quotes from each chunk, and its quotes become passages of the page's own text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from websum.core.document import Passage
from websum.core.progress import Progress
from websum.core.prompt_files import load_prompt
from websum.excerpt.model.chunk_loop import ChunkLoop
from websum.excerpt.model.chunks import PromptChunk, Unread
from websum.excerpt.model.memory import Findings, Request
from websum.excerpt.model.widening import PassageFinder, widen
from websum.llm import Answer, Model, fill_prompt
from websum.runtime.deadline import in_thread
from websum.text.tokens import count_tokens

_LEAST_ANSWER = 120
_FULL = 0.9  # The reply's own words take the rest of the budget.
_NOTHING = re.compile(r"\W*+(?:none\W*+)?", re.IGNORECASE)


class Picking(ChunkLoop):
    """Goes on from `findings`, and adds to them."""

    def __init__(
        self, model: Model, request: Request, unread: Unread, findings: Findings, deadline: float, progress: Progress
    ) -> None:
        super().__init__(model, unread, request.budget, deadline, progress, request.pages)
        self.request, self.findings = request, findings
        self.tokens_spent = findings.tokens_spent
        self.misquoted = False  # An answer was neither a quote nor NONE.
        self._was_blank = False

    @property
    def is_settled(self) -> bool:
        """A model that gave neither a pick nor a plain NONE is worth asking again, and so is one that was filtered."""
        if self.error and self.error.code == "model_filtered":
            return False
        return bool(self.findings.picks) or not (self.misquoted or self._was_blank)

    @property
    def has_enough(self) -> bool:
        return bool(self.request.question) and self.findings.tokens_picked >= self.request.budget * _FULL

    def prompt(self, document: str) -> str:
        context = self.request.question or load_prompt("main_points").strip()
        return fill_prompt(self.request.template, context=context, document=document)

    async def ask(self, chunk: PromptChunk) -> Answer:
        if self.request.question:
            wanted = self.request.budget - self.findings.tokens_picked
        else:  # The main points come from all of the page, so each chunk has its share.
            wanted = self.request.budget * chunk.characters // self._unread.total_characters
        max_tokens = max(min(wanted, chunk.tokens + _LEAST_ANSWER), _LEAST_ANSWER)
        return await self._model.ask(self.prompt(chunk.text), max_tokens=max_tokens, deadline=self._deadline)

    async def absorb(self, chunk: PromptChunk, answer: Answer) -> bool:
        self._was_blank |= not answer.text
        if not _NOTHING.fullmatch(answer.text):
            located = await in_thread(_locate, chunk, answer.text, self.request.scopes)
            known = set(self.findings.picks)
            picks = [pick for pick in located if pick not in known]
            self.findings.picks += picks
            self.findings.tokens_picked += sum(located[pick] for pick in picks)
            self.misquoted |= not located
        if not answer.interruption:
            self.findings.read += chunk.passages
            self.findings.tokens_spent += chunk.tokens + self._charged_overhead
        return True


def _locate(chunk: PromptChunk, said: str, scopes: Sequence[Passage]) -> dict[Passage, int]:
    """Each pick and its tokens."""
    picks = [
        Passage(piece.document, max(piece.start, scope.start), min(piece.end, scope.end), scope.links)
        for quote in PassageFinder(chunk.passages).find(said)
        for piece in widen(quote)
        for scope in scopes
        if scope.document is piece.document and scope.start < piece.end and piece.start < scope.end
    ]
    # A heading is shown above the passages under it anyway.
    picks = [pick for pick in picks if pick.document.blocks[pick.first - 1].kind != "heading"] or picks
    return {pick: count_tokens(pick.text) for pick in picks}
