"""The statements that a claim most likely came from, and those that cover it best together."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from websum.runtime.deadline import checkpoint
from websum.tools.verify.evidence import Evidence, Statement
from websum.tools.verify.wording import STOP, Wording, keys_of

MOST_QUOTES = 3
_WORTH_QUOTING = 0.2  # Of the claim's words.
_CANDIDATES = 200  # Statements looked at closely for one claim.
_COMMON = 1000


class Pair(NamedTuple):
    """Clauses of a claim, beside the statement that they came from and its headings."""

    claim: Wording
    source: Wording
    headings: Wording


class Alignment(NamedTuple):
    pairs: list[Pair]
    new: frozenset[str]  # The claim's words that are not where it came from.
    closest: tuple[Statement, ...]  # The closest first.

    @classmethod
    def of(cls, own: Wording, sources: Sequence[Evidence]) -> Alignment:
        holders = {key: [*chain(*(one.holders.get(key, ()) for one in sources))] for key in sorted(own.keys)}
        weights = {key: 1 / math.log(2 + len(statements)) for key, statements in holders.items()}
        scores = Counter[Statement]()
        for key in sorted(holders, key=lambda key: len(holders[key])):
            checkpoint()
            if not scores or len(holders[key]) <= _COMMON:
                scores.update(dict.fromkeys(holders[key], round(1000 * weights[key])))
        candidates = [statement for statement, _ in scores.most_common(_CANDIDATES)]
        if not own.keys:  # It has only small words, such as "So it is".
            candidates = [one for evidence in sources for one in evidence.statements if own.spelling == one.spelling]
        whole, pairs, origins = _origin(own, candidates), [], list[Statement]()
        for origin, clauses in groupby(own.clauses, lambda clause: _clause_origin(clause, whole, candidates)):
            source = Wording([token for one in origin for token in (STOP, *one.wording.tokens)][1:])
            headings = Wording(token for one in origin for above in one.headings for token in above.wording.tokens)
            pairs.append(Pair(Wording(token for clause in clauses for token in clause.tokens), source, headings))
            origins += reversed(origin)
        new = own.keys.difference(*(pair.claim.keys & (pair.source.keys | pair.headings.keys) for pair in pairs))
        return cls(pairs, new, _closest(own, weights, candidates, list(dict.fromkeys(origins))))


def covered_by(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset[str]().union(*(one.wording.keys | one.context for one in statements))


def share(keys: frozenset[str], among: frozenset[str]) -> float:
    return len(keys & among) / (len(keys) or 1)


def _origin(own: Wording, candidates: list[Statement]) -> tuple[Statement, ...]:
    """The statement that shares most with a claim. Words come before numbers, which are what it may have wrong."""
    words = {token.key: 1 + ("_" in token.text) for token in own.of_kind("word")}  # An identifier is the subject.
    neighbours = set(pairwise(token.key for token in own.spoken))

    def closeness(window: tuple[Statement, ...]) -> tuple[int, ...]:
        last = window[-1].wording
        shared, in_itself = own.keys & covered_by(window), own.keys & last.keys
        shared = in_itself if 3 * len(in_itself) < len(shared) else shared  # A long heading is a statement of its own.
        in_order = neighbours.intersection(pairwise(token.key for token in last.spoken))
        is_copy = own.spelling == window[-1].spelling
        return is_copy, sum(words.get(key, 0) for key in shared), len(shared), len(in_itself), len(in_order)

    checkpoint()
    return max((statement.with_lead(own.keys) for statement in candidates), key=closeness, default=())


def _clause_origin(clause: Wording, whole: tuple[Statement, ...], candidates: list[Statement]) -> tuple[Statement, ...]:
    if len(clause.keys) < 2 or keys_of(t for t in clause.of_kind("word") if not t.number) <= covered_by(whole):
        return whole
    own = _origin(clause, [one for one in candidates if clause.keys & one.wording.keys])
    return own if share(clause.keys, covered_by(own)) > max(share(clause.keys, covered_by(whole)), 0.5) else whole


def _closest(
    own: Wording, weights: dict[str, float], candidates: list[Statement], origins: list[Statement]
) -> tuple[Statement, ...]:
    """The statements that the claim was compared with, then those that add most of what is still lacking."""
    chosen = origins[:MOST_QUOTES]
    while len(chosen) < MOST_QUOTES and (lacking := own.keys - covered_by(chosen)):
        shown = {text for one in chosen for text in (one.text, one.header, *(above.text for above in one.headings))}
        # Where none adds a word, the next closest may have what is lacking in other words.
        gains = {
            one: (sum(weights[key] for key in sorted(lacking & one.wording.keys)), share(own.keys, one.wording.keys))
            for one in candidates
            if one.text not in shown
        }
        if max(gains.values(), default=(0, 0)) < (0, _WORTH_QUOTING):
            break
        chosen.append(max(gains, key=gains.__getitem__))
    return tuple(chosen)
