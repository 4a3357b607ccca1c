"""A report made only of quotes: a summary, key facts, and a section for each sub-topic."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from websum.core.budget import Budget
from websum.core.document import Document, Passage
from websum.core.render import clip
from websum.core.reply import source_cost
from websum.core.result import Source
from websum.excerpt.model.quotes import overlaps
from websum.excerpt.rank import Ranking, rank, rank_texts
from websum.text.sentences import sentence_spans
from websum.text.words import terms
from websum.tools.research.inquiry import Inquiry
from websum.tools.research.sessions import cited_cost

SUMMARY = "Summary"
KEY_FACTS = "Key facts"
_CANDIDATE_TOKENS = 4000  # The summary and the facts are drawn from so much of the best passages.
_SUMMARY_SENTENCES = 3
_FACTS = 5
_SUMMARY_SHARE = 0.2  # The summary takes this share of the room.
_FACTS_SHARE = 0.25  # The facts take this share of the room that the summary leaves.
_SHORTEST_BYTES = 20  # A shorter sentence or piece is not worth quoting.
_LONGEST_CHARACTERS = 400  # A longer sentence cannot stand in the summary.
_SAME_WORDS = 0.8  # Two sentences that share this much of their words say the same.
_LEAST_SHARE_OF_BEST = 0.1  # A section leaves out weaker hits than this, which would only pad it.
# A sentence that begins with such a word needs the one before it.
_REFERS_BACK = re.compile(r"\W*(?:it|its|this|these|that|those|they|such|otherwise|however|but|also)\b", re.IGNORECASE)


class Report:
    """Chooses the quotes of each section, so that no text stands twice."""

    def __init__(self, inquiry: Inquiry, topics: Sequence[str], budget: Budget) -> None:
        # Sections draw on what suits the whole question, since a topic alone may have lost its subject.
        room = max(2 * budget.limit, _CANDIDATE_TOKENS)
        scopes = inquiry.shortlist(room)
        self._rankings = {clip(topic, 24): rank(scopes, topic, inquiry.args.keywords) for topic in topics}
        best = inquiry.pack(_CANDIDATE_TOKENS, Budget(_CANDIDATE_TOKENS), brief=False)
        sentences = [sentence for passage in best for sentence in _sentences(passage)]
        texts = [sentence.text for sentence in sentences]
        ranked = _best_first(sentences, rank_texts(texts, inquiry.question))
        # The summary has the best sentence for each topic, and then one or two for the whole question.
        for_topics = (_best_first(sentences, rank_texts(texts, topic))[:1] for topic in inquiry.topics)
        opening = [sentence for found in for_topics for sentence in found] + ranked[: min(2, len(ranked) // 4 + 1)]
        self._summary = _without_repeats(opening, [])[:_SUMMARY_SENTENCES]
        # Figures make the best facts. Most of the matching sentences are left in place, for the sections.
        by_figures = sorted(ranked[: 4 * _FACTS], key=lambda sentence: not re.search(r"\d", sentence.text))
        self._facts = _without_repeats(by_figures, self._summary)[: min(_FACTS, max(len(ranked) // 3, 1))]

    def pack(self, room: int, budget: Budget, limit: int | None) -> list[Passage]:
        """Return up to `limit` passages that fit in `room`, each marked with its section."""
        chosen: list[Passage] = []

        def add(section: str, passages: Sequence[Passage], share: float) -> int:
            """Each source is fenced again in each section, so its fence is part of the price."""
            spent = 0
            fenced: set[Document] = set()
            for passage in passages:
                fence = 0 if passage.document in fenced else source_cost(Source.of(passage.document))
                cost = fence + cited_cost(budget, passage)
                if spent + cost <= (share if spent else room) and len(chosen) != limit:
                    chosen.append(replace(passage, section=section))
                    fenced.add(passage.document)
                    spent += cost
            return spent

        room -= add(SUMMARY, self._summary, room * _SUMMARY_SHARE)
        room -= add(KEY_FACTS, self._facts, room * _FACTS_SHARE)
        for done, (topic, ranking) in enumerate(self._rankings.items()):
            share = max(room, 0) // (len(self._rankings) - done)
            fresh = [
                piece
                for passage in self._section(ranking, share, chosen, budget)
                for piece in _without_repeats(list(_not_yet_shown(passage, chosen)), chosen)
            ]
            room -= add(topic, fresh, share)
        return chosen

    def _section(self, ranking: Ranking, room: int, shown: list[Passage], budget: Budget) -> list[Passage]:
        """Topics overlap, so only what is not shown yet is paid for."""

        def cost(passage: Passage) -> int:
            return sum(cited_cost(budget, piece) for piece in _not_yet_shown(passage, shown))

        pack = partial(ranking.pack, cost=cost, least_share=_LEAST_SHARE_OF_BEST)
        packed = pack(room) if ranking.matched else []
        fences = sum(source_cost(Source.of(document)) for document in {passage.document for passage in packed})
        return pack(max(room - fences, room // 2)) if packed else []


def _sentences(passage: Passage) -> Iterator[Passage]:
    """Return the sentences of a passage's prose that can stand alone."""
    document = passage.document
    for block in document.blocks[passage.first - 1 : passage.last]:
        for start, end in sentence_spans(document.block_text(block)) if block.kind in ("paragraph", "list") else ():
            written = document.markdown[block.start + start : block.start + end]
            sentence = replace(passage, start=block.start + end - len(written.lstrip("> \n")), end=block.start + end)
            text = sentence.text.rstrip("\"'”’)*")
            is_inside = passage.start <= sentence.start and sentence.end <= passage.end
            is_whole = text.endswith(tuple(".!。！।")) and not _REFERS_BACK.match(text)
            if is_inside and is_whole and len(text.encode()) >= _SHORTEST_BYTES and len(text) <= _LONGEST_CHARACTERS:
                yield sentence


def _best_first(sentences: list[Passage], scores: list[float]) -> list[Passage]:
    """A sentence carries the score of its passage, which knows the headings and the whole page, and so counts more."""
    weighed = [
        (score**0.5 * (sentence.score or 1), sentence) for score, sentence in zip(scores, sentences, strict=True)
    ]
    return [sentence for score, sentence in sorted(weighed, key=lambda pair: -pair[0]) if score]


def _without_repeats(candidates: list[Passage], shown: list[Passage]) -> list[Passage]:
    """Return those that do not say again what is shown, or what an earlier one says."""
    kept: list[Passage] = []
    seen = [_terms(passage.text) for passage in shown]
    for candidate in candidates:
        own = _terms(candidate.text)
        if not any(len(own & other) >= _SAME_WORDS * len(own | other) for other in seen):
            kept.append(candidate)
            seen.append(own)
    return kept


@lru_cache(maxsize=256)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _not_yet_shown(passage: Passage, shown: Sequence[Passage]) -> Iterator[Passage]:
    """Return what is left of a passage around those that are already shown."""
    markdown, start = passage.document.markdown, passage.start
    inside = [(other.start, other.end) for other in shown if overlaps(other, passage)]
    for cut_start, cut_end in (*sorted(inside), (passage.end, passage.end)):
        text = markdown[start:cut_start].rstrip()
        first = start + len(text) - len(text.lstrip("\n") if "\n" in text[:1] else text.lstrip())
        piece = replace(passage, start=first, end=start + len(text))
        blocks = passage.document.blocks[piece.first - 1 : piece.last] if text else ()
        bodies = [block for block in blocks if block.kind != "heading"]
        if len(text.encode()) >= _SHORTEST_BYTES and bodies:
            yield replace(piece, end=min(piece.end, bodies[-1].end))  # This drops the heading of what was cut out.
        start = max(start, cut_end)
