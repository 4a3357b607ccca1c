"""The model quotes from each chunk, and its quotes become passages of the page's own text."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, zip_longest

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.core.prompt_files import fill, load_prompt
from websum.excerpt.model.answered import MARKER, has_open_part, wanted_whole, without_marker
from websum.excerpt.model.chunk_loop import FIRST_CHUNK, ChunkLoop
from websum.excerpt.model.chunks import PromptChunk, Unread, covers
from websum.excerpt.model.keywords import ANSWER_TOKENS, keywords_prompt, read_keywords
from websum.excerpt.model.memory import ExcerptRequest, Findings
from websum.excerpt.model.widening import PassageFinder, widen
from websum.excerpt.rank import Ranking, rank
from websum.llm import Answer, Model, fill_prompt
from websum.runtime.deadline import checkpoint, in_thread
from websum.text.tokens import count_tokens

_LEAST_ANSWER = 120
_FULL = 0.9  # The reply's own words take the rest of the budget.
_NOTHING = re.compile(r"\W*+(?:none\W*+)?", re.IGNORECASE)
_FEW_SECONDS, _USUAL_SPEED = 5, 500  # A page that is read in so long is not worth a request for keywords.
_KEYWORDS_SHARE, _KEYWORDS_SECONDS = 0.25, 10  # Of the time left, and at most.
_MOST_REPEATED = 1000  # Tokens of earlier picks.
_BEFORE, _AFTER = 1000, 3000  # Characters around a pick, where the rest of an answer is likeliest.
_SUGGESTED_TOKENS = 700  # What the model's keywords may add to the first chunk.


class Picking(ChunkLoop):
    """Goes on from `findings`, and adds to them."""

    def __init__(
        self,
        model: Model,
        request: ExcerptRequest,
        ranking: Ranking,
        findings: Findings,
        deadline: float,
        progress: Progress,
    ) -> None:
        """It walks the whole page, so make it in a thread."""
        unread = Unread(ranking, request.scopes)
        super().__init__(model, unread, request.budget, deadline, progress, request.pages)
        self.request, self.findings, self._ranking = request, findings, ranking
        self.tokens_spent = findings.tokens_spent
        self.suggested: Ranking | None = None  # By the model's keywords.
        self.misquoted = False  # An answer was neither a quote nor NONE.
        self._was_blank = False
        unread.skip(findings.read)
        self.is_answered = self._holds_the_answer()

    @property
    def is_settled(self) -> bool:
        """A model that gave neither a pick nor a plain NONE is worth asking again, and so is one that was filtered."""
        if self.error and self.error.code == "model_filtered":
            return False
        return bool(self.findings.picks) or not (self.misquoted or self._was_blank)

    @property
    def has_enough(self) -> bool:
        is_full = self.findings.tokens_picked >= self.request.budget * _FULL
        return bool(self.request.question) and (self.is_answered or is_full)

    async def prepare(self) -> None:
        if self._wants_keywords:
            await self._ask_for_keywords()
        await in_thread(self._order_the_reading)

    def prompt(self, document: str) -> str:
        context = self.request.question or load_prompt("main_points").strip()
        return fill_prompt(self.request.template, context=context, document=document)

    def lead(self) -> str:
        """Without its earlier picks, a model could never tell that an answer from two chunks is complete."""
        if not (self._may_stop_early and 0 < self.findings.tokens_picked <= _MOST_REPEATED):
            return ""
        return fill(load_prompt("found_so_far"), excerpts="\n\n".join(map(self._unread.shown, self.findings.picks)))

    async def ask(self, chunk: PromptChunk) -> Answer:
        if self.request.question:
            wanted = self.request.budget - self.findings.tokens_picked
        else:  # The main points come from all of the page, so each chunk has its share.
            wanted = self.request.budget * chunk.characters // self._unread.total_characters
        max_tokens = max(min(wanted, chunk.tokens + _LEAST_ANSWER), _LEAST_ANSWER)
        return await self._model.ask(self.prompt(chunk.text), max_tokens=max_tokens, deadline=self._deadline)

    async def absorb(self, chunk: PromptChunk, answer: Answer) -> bool:
        findings, (said, is_marked) = self.findings, without_marker(answer.text, chunk.text)
        self._was_blank |= not said
        picks: list[Passage] = []
        if not _NOTHING.fullmatch(said):
            located = await in_thread(_locate, chunk, said, self.request.scopes)
            known = set(findings.picks)
            picks = [pick for pick in located if pick not in known]
            findings.picks += picks
            findings.tokens_picked += sum(located[pick] for pick in picks)
            findings.said_answered |= is_marked and bool(located) and self._may_stop_early
            self.misquoted |= not located
        if not answer.interruption:
            findings.read += chunk.passages
            findings.tokens_spent += chunk.tokens + self._charged_overhead
        async with self._taking:
            self.is_answered = await in_thread(self._holds_the_answer)
            if picks and self.request.question and not self.is_answered:
                await in_thread(self._unread.prefer, chain(self._open_lists(), map(_surroundings, picks)))
        return True

    @property
    def _may_stop_early(self) -> bool:
        return bool(self.request.question) and MARKER in self.request.template

    def _holds_the_answer(self) -> bool:
        if not self.findings.said_answered or has_open_part(self._ranking, self.findings.picks):
            return False
        return not any(self._open_lists())

    def _open_lists(self) -> Iterator[Passage]:
        yield from filter(self._unread.has_part_of, wanted_whole(self._ranking, self.findings.picks))

    @property
    def _wants_keywords(self) -> bool:
        request, pace = self.request, self._model.pace
        if request.keywords or not request.question or self.findings.suggested is not None or len(request.scopes) > 1:
            return False
        is_long = self._unread.tokens_left > min(_FEW_SECONDS * (pace.speed.reading or _USUAL_SPEED), self._limit)
        return is_long and pace.seconds_for(self._least_request) < (self._deadline - time.monotonic()) / 2

    async def _ask_for_keywords(self) -> None:
        prompt, now = keywords_prompt(self.request.question, self.request.scopes[0].document), time.monotonic()
        deadline = now + min((self._deadline - now) * _KEYWORDS_SHARE, _KEYWORDS_SECONDS)
        self._progress("the model suggests keywords")
        spent = count_tokens(prompt) if self._charged_overhead else 0
        self.tokens_spent += spent
        with suppress(ModelError):  # The reading that follows reports a failure that lasts.
            answer = await self._model.ask(prompt, max_tokens=ANSWER_TOKENS, deadline=deadline, aside=True)
            self.findings.suggested = read_keywords(answer.text)
            self.findings.tokens_spent += spent

    def _order_the_reading(self) -> None:
        """First comes what the ranker would reply. The model's keywords may be junk, so they only add to that."""
        if not self.request.question:
            return
        first = self._ranking.pack(FIRST_CHUNK, _tokens, brief=False)
        if self.findings.suggested and not self.request.keywords:
            self.suggested = rank(self.request.scopes, self.request.question, self.findings.suggested)
            added = self.suggested.pack(_SUGGESTED_TOKENS, _tokens)
            added = [passage for passage in added if not any(covers(held, passage) for held in first)]
            self._first_chunk += sum(map(_tokens, added))
            matches = (each.hits() for each in (self._ranking, self.suggested))
            first += [*added, *filter(None, chain.from_iterable(zip_longest(*matches)))]
        self._unread.prefer(first)


def _surroundings(pick: Passage) -> Passage:
    return replace(pick, start=max(pick.start - _BEFORE, 0), end=pick.end + _AFTER)


def _tokens(passage: Passage) -> int:
    return count_tokens(passage.text)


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
    checkpoint()
    return {pick: _tokens(pick) for pick in picks}
