"""The model picks passages for a question, chunk by chunk, until it has the answer or there is reason to stop."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from websum.core.budget import in_turns
from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.core.prompt_files import fill, load_prompt
from websum.excerpt.entries import entry_around
from websum.excerpt.model.prompt import keywords_prompt, read_keywords
from websum.excerpt.model.quotes import ANSWERED, covers, locate_picks, quotes_nothing, scope_of, without_marker
from websum.excerpt.model.reading import FIRST_CHUNK_TOKENS, ChunkLoop, PromptChunk, Unread
from websum.excerpt.rank import Ranking, not_in, rank
from websum.llm import Answer, Model, fill_prompt
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.text.tokens import count_tokens

if TYPE_CHECKING:
    from websum.store import Store

# These are the reasons to stop reading. None applies if the model read everything, failed or ran out of time.
Stop = Literal["", "answered", "full", "limit", "gave up"]

_LEAST_ANSWER_TOKENS = 120
_FULL_SHARE = 0.9  # Picks of this share of the budget fill the reply, as its own words take the rest.
_GIVE_UP_TOKENS = 4000  # So much of the likeliest text without a pick shows that the answer is not where it would be.
_LEAST_SHARE_OF_WORDS = 0.4  # If less of the question's words stand in that text, the page has other words for it.
_LEAST_TOKENS_FOR_KEYWORDS = 2 * FIRST_CHUNK_TOKENS  # A shorter page is read in two requests anyway.
_KEYWORDS_ANSWER_TOKENS = 60
_KEYWORDS_TIME_SHARE = 0.25  # Asking for keywords may take this share of the time that is left.
_MAX_KEYWORDS_SECONDS = 10
_MAX_REMINDER_TOKENS = 1000  # Earlier picks are repeated to the model unless they are longer than this.
_CHARACTERS_BEFORE_PICK = 1000  # The rest of an answer is likeliest to stand this close to a pick.
_CHARACTERS_AFTER_PICK = 3000
_MEMO_KIND = "choice"
_MEMO_FORMAT = 3


@dataclass(frozen=True, slots=True)
class ExcerptRequest:
    """What a model is asked to find, and in which pages."""

    scopes: Sequence[Passage]
    question: str
    keywords: str
    budget: int
    template: str
    pages: int = 1  # So many pages share the call's input limit.


@dataclass(slots=True)
class Findings:
    """What the model has read and picked for one question, in this call and in earlier ones."""

    picks: list[Passage] = field(default_factory=list)  # The picks are in the model's order.
    # A passage counts as read once the model has finished answering about it.
    read: list[Passage] = field(default_factory=list)
    stop: Stop = ""
    suggested: str | None = None  # The model's keywords, once it has been asked for them.
    rambled: bool = False  # The model wrote until it was cut off, so it may not have been choosing.


class Picking(ChunkLoop):
    """One call's reading. It goes on from `findings`, and adds to them."""

    def __init__(
        self,
        model: Model,
        request: ExcerptRequest,
        ranking: Ranking,
        findings: Findings,
        deadline: float,
        progress: Progress,
    ) -> None:
        """This walks the whole page, so call it in a thread."""
        super().__init__(model, Unread(ranking, request.scopes), request.budget, deadline, progress, request.pages)
        self.request, self.findings = request, findings
        self.misquoted = False  # An answer was neither a quote nor NONE.
        self.was_blank = False
        self._own_ranking = ranking
        self._keyword_ranking = self._rank_with(findings.suggested)
        self._unread.skip(findings.read)
        self._tokens_picked = sum(map(_tokens, findings.picks))
        self._tokens_since_pick = 0
        self._said_answered = False
        self._may_stop_early = bool(request.question) and ANSWERED in request.template
        # A caller who repeats a call that gave up wants the rest read.
        self._may_give_up = self._may_stop_early and findings.stop != "gave up"
        if findings.stop == "gave up":
            findings.stop = ""

    @property
    def ranking(self) -> Ranking:
        """The ranking with the model's keywords, unless they lead to less than the question's own words do."""
        return max(self._own_ranking, self._keyword_ranking, key=lambda ranking: ranking.answered)

    @property
    def is_worth_saving(self) -> bool:
        """Whether a repeat may rely on this reading. It may not if the model gave neither a pick nor a plain NONE."""
        was_filtered = self.error is not None and self.error.code == "model_filtered"
        return not was_filtered and (bool(self.findings.picks) or not (self.misquoted or self.was_blank))

    @property
    def has_enough(self) -> bool:
        return bool(self.findings.stop)

    async def run(self) -> None:
        await super().run()
        if self.is_at_limit and not (self.findings.stop or self.error):
            self.findings.stop = "limit"

    async def prepare(self) -> None:
        if self._wants_keywords():
            self.findings.suggested = await self._ask_for_keywords()
            self._keyword_ranking = await in_thread(self._rank_with, self.findings.suggested)
        if self.request.question:
            await in_thread(self._unread.prefer, self._likeliest_passages())

    def prompt(self, document: str) -> str:
        context = self.request.question or load_prompt("main_points").strip()
        return fill_prompt(self.request.template, context=context, document=document)

    def lead(self) -> str:
        """Remind the model of its picks, or it could never tell that an answer from two chunks is complete."""
        if not (self._may_stop_early and 0 < self._tokens_picked <= _MAX_REMINDER_TOKENS):
            return ""
        return fill(load_prompt("found_so_far"), excerpts="\n\n".join(map(self._unread.shown, self.findings.picks)))

    async def ask(self, chunk: PromptChunk) -> Answer:
        if self.request.question:
            wanted = self.request.budget - self._tokens_picked
        else:  # The main points come from all of the page, so each chunk has its share.
            wanted = self.request.budget * chunk.characters // self._unread.total_characters
        max_tokens = max(min(wanted, chunk.tokens + _LEAST_ANSWER_TOKENS), _LEAST_ANSWER_TOKENS)
        return await self._model.ask(self.prompt(chunk.text), max_tokens=max_tokens, deadline=self._deadline)

    async def absorb(self, chunk: PromptChunk, answer: Answer) -> bool:
        async with self._taking:
            await in_thread(self._add_picks, chunk, answer)
        return True

    def _add_picks(self, chunk: PromptChunk, answer: Answer) -> None:
        """Locate the quotes of one answer in its chunk, and note how well the model behaved."""
        findings, (said, is_marked) = self.findings, without_marker(answer.text, chunk.text)
        located = [] if quotes_nothing(said) else locate_picks(said, chunk.passages, self.request.scopes)
        is_misquote = not (located or quotes_nothing(said))
        picks = [pick for pick in dict.fromkeys(located) if pick not in findings.picks]
        findings.picks += picks
        findings.read += () if answer.interruption else chunk.passages
        findings.rambled |= answer.finish in ("length", "loop")
        self.misquoted |= is_misquote
        self.was_blank |= not answer.text
        self._tokens_picked += sum(map(_tokens, picks))
        self._tokens_since_pick = 0 if picks else self._tokens_since_pick + chunk.tokens
        # The model is told not to repeat its picks, so the marker counts alone too.
        self._said_answered |= is_marked and self._may_stop_early and bool(findings.picks) and not is_misquote
        if not self.request.question:
            return
        # A cut list is read on for as long as it yields picks.
        cut_entries = list(self._cut_entries()) if picks else []
        self._unread.prefer([*map(_surroundings, picks), *cut_entries])
        if self._said_answered and not cut_entries:
            findings.stop = "answered"
        elif self._tokens_picked >= self.request.budget * _FULL_SHARE:
            findings.stop = "full"
        elif self._should_give_up():
            findings.stop = "gave up"

    def _cut_entries(self) -> Iterator[Passage]:
        """Yield each list or table that a pick is in and a chunk has cut. The model cannot know that it goes on.

        A short one is returned whole anyway. In a long one, a single row or item may well be the whole answer, so the
        rest is read only if a list was asked for, or if the pick ends right at the cut.
        """
        wants_list = self._own_ranking.question.shape == "every"
        for whole, pick in {_whole_list(pick): pick for pick in self.findings.picks}.items():
            is_at_cut = self._unread.has_part_of(replace(pick, start=pick.end, end=min(pick.end + 2, whole.end)))
            is_cut = (wants_list or (is_at_cut and pick.end < whole.end)) and self._unread.has_part_of(whole)
            if is_cut and not covers(entry_around(pick, within=scope_of(pick, self.request.scopes)).passage, whole):
                yield whole

    def _should_give_up(self) -> bool:
        """Tell whether the model has found nothing where the answer would stand, with much of the page still to read.

        The ranker knows where that is only if the parts that it put first have the question's own words.
        """
        if not self._may_give_up or min(self._tokens_since_pick, self._unread.tokens_left) < _GIVE_UP_TOKENS:
            return False
        words = [term.text for term in self._own_ranking.question.subjects]
        absent = not_in(words, [" ".join((*passage.headings, passage.text)) for passage in self.findings.read])
        return len(words) - len(absent) >= max(_LEAST_SHARE_OF_WORDS * len(words), 1)

    def _likeliest_passages(self) -> Iterator[Passage]:
        """Yield what the ranker would reply, given the model's keywords, and then the other matches.

        The keywords may be junk, so the matches of the question's own words take turns with theirs.
        """
        yield from self._keyword_ranking.pack(FIRST_CHUNK_TOKENS, _tokens, brief=False)
        rankings = (self._keyword_ranking, self._own_ranking)
        matches = (takewhile(lambda passage: passage.score, ranking.passages) for ranking in rankings)
        yield from in_turns(matches)

    def _rank_with(self, suggested: str | None) -> Ranking:
        if not suggested or self.request.keywords:
            return self._own_ranking
        return rank(self.request.scopes, self.request.question, suggested)

    def _wants_keywords(self) -> bool:
        if self.request.keywords or not self.request.question or self.findings.suggested is not None:
            return False
        is_long = self._unread.tokens_left > min(_LEAST_TOKENS_FOR_KEYWORDS, self._limit)
        return is_long and self._model.pace.seconds_for(self._least_request) < (self._deadline - time.monotonic()) / 2

    async def _ask_for_keywords(self) -> str | None:
        prompt, now = keywords_prompt(self.request.question, self.request.scopes[0].document), time.monotonic()
        deadline = now + min((self._deadline - now) * _KEYWORDS_TIME_SHARE, _MAX_KEYWORDS_SECONDS)
        self._progress("the model suggests keywords")
        self._tokens_spent += count_tokens(prompt) if self._charged_overhead else 0
        with suppress(ModelError):  # The reading that follows reports a failure that lasts.
            answer = await self._model.ask(prompt, max_tokens=_KEYWORDS_ANSWER_TOKENS, deadline=deadline, aside=True)
            return read_keywords(answer.text)
        return None


def _whole_list(pick: Passage) -> Passage:
    """Return the whole list or table that a pick is in, which may be many blocks. Any other pick is its own whole."""
    blocks, first, last = pick.document.blocks, pick.first, pick.last
    own = blocks[first - 1]
    if own.kind not in ("list", "table"):
        return pick
    while first > 1 and (blocks[first - 2].kind, blocks[first - 2].frame) == (own.kind, own.frame):
        first -= 1
    while last < len(blocks) and (blocks[last].kind, blocks[last].frame) == (own.kind, own.frame):
        last += 1
    return pick.document.span(first, last)


def _surroundings(pick: Passage) -> Passage:
    return replace(pick, start=max(pick.start - _CHARACTERS_BEFORE_PICK, 0), end=pick.end + _CHARACTERS_AFTER_PICK)


def _tokens(passage: Passage) -> int:
    return count_tokens(passage.text)


class Memory:
    """The findings for one request, kept in the store so that nothing is asked twice.

    Each document has a memo of its own, with offsets and no text, which is deleted with that version of the page.
    """

    def __init__(self, store: Store, settings: Settings, request: ExcerptRequest) -> None:
        model = (settings.base_url, settings.model_name, settings.extra_body, settings.model_input_tokens)
        places = [(scope.document.ref, scope.start, scope.end) for scope in request.scopes]
        asked = (_MEMO_FORMAT, model, places, request.question.split(), request.budget, request.template)
        self._digest = hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()
        self._store, self._keywords = store, request.keywords
        self._links = {scope.document: scope.links for scope in request.scopes if scope.document.id}

    def recall(self) -> Findings:
        """Return what the model found when it was last asked this. It is empty unless every page has a memo."""
        findings, picks = Findings(), dict[int, Passage]()
        for document, links in self._links.items():
            if not (saved := self._store.recall(_MEMO_KIND, f"{document.ref} {self._digest}")):
                return Findings()
            memo = json.loads(saved)
            picks |= {turn: Passage(document, start, end, links) for turn, start, end in memo["picks"]}
            findings.read += [Passage(document, start, end) for start, end in memo["read"]]
            findings.suggested, findings.rambled = memo["suggested"], memo["rambled"]
            # A caller who tries other keywords wants more, though what was read need not be read again.
            findings.stop = memo["stop"] if memo["keywords"] == self._keywords or memo["stop"] == "full" else ""
        findings.picks = [picks[turn] for turn in sorted(picks)]
        return findings

    def remember(self, findings: Findings) -> None:
        for document in self._links:
            memo = {
                "picks": [(turn, p.start, p.end) for turn, p in enumerate(findings.picks) if p.document is document],
                "read": [(p.start, p.end) for p in findings.read if p.document is document],
                "stop": findings.stop,
                "suggested": findings.suggested,
                "rambled": findings.rambled,
                "keywords": self._keywords,
            }
            self._store.remember(_MEMO_KIND, f"{document.ref} {self._digest}", json.dumps(memo), document)
