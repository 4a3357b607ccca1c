"""Grade a claim against the texts that it cites. Only words are compared, so what they leave open is `unclear`."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Literal

from websum.runtime.deadline import checkpoint
from websum.text.sentences import STOPS, UNSPACED_STOPS
from websum.text.words import stem
from websum.tools.verify.changes import Change, changes, is_rounded, replacements
from websum.tools.verify.claims import Claim
from websum.tools.verify.evidence import MAX_SENTENCE_CHARACTERS, Evidence, Statement
from websum.tools.verify.lexicon import CLAUSE_STARTS, ONE_SIDED
from websum.tools.verify.wording import Token, Wording, language_of, triples

Grade = Literal["verbatim", "paraphrase", "unclear", "unsupported"]

# Shares of a claim's words.
_COVERED = 0.52  # With less in the closest sentences together, the source lacks what is claimed.
_NEAR_COPY = 0.7  # With less in the statement that it came from, a difference may be mere rewording.
_FROM_ITS_ORIGIN, _NEARLY_ALL = 0.5, 0.7  # A paraphrase has these in that statement, and in the closest together.
_LONG_ENOUGH_TO_ADD = 5  # In a claim of fewer words, each one is the point.
_WORTH_QUOTING = 0.2
_MOST_QUOTES = 3
_CANDIDATES = 200  # Statements looked at closely for one claim.
_COMMON = 1000
_EQUALS_TRIED = 4


@dataclass(frozen=True, slots=True)
class Verdict:
    claim: Claim
    grade: Grade
    reason: str = ""
    missing_numbers: tuple[str, ...] = ()  # Nowhere in the cited texts.
    new_words: tuple[str, ...] = ()  # The claim's words that `closest` lacks.
    closest: tuple[Statement, ...] = ()  # The closest first.
    keys: frozenset[str] = frozenset()  # The claim's words, as they are compared.
    found_in: str = ""  # The label of a text that supports the claim but is not cited by it.

    @property
    def is_supported(self) -> bool:
        return self.grade in ("verbatim", "paraphrase")


def grade(claim: Claim, known: Mapping[str, Evidence]) -> Verdict:
    """`known` holds every text that may be cited, by label."""
    if len(claim.text) > MAX_SENTENCE_CHARACTERS:
        return Verdict(claim, "unclear", "it is too long to check, so split it")
    cited = [known[label] for label in claim.citations if label in known]
    if unknown := [label for label in claim.citations if label not in known]:
        verdict = Verdict(claim, "unsupported", f"there is no passage [{unknown[0]}]")
    elif (verdict := _judge(claim, cited or list(known.values()))).is_supported or not cited:
        return replace(verdict, found_in="") if cited else verdict
    others = [evidence for evidence in known.values() if evidence not in cited or unknown]
    return replace(verdict, found_in=_judge(claim, others).found_in if others else "")


def _judge(claim: Claim, sources: Sequence[Evidence]) -> Verdict:
    # A claim that shares its source's words shares its language, and the longer text tells that better.
    languages = Counter(evidence.language for evidence in sources)
    language = language_of(claim.text, languages.most_common(1)[0][0] if languages else "")
    own = Wording.of(claim.text, next(iter(languages)) if len(languages) == 1 else language)
    weights = _weights(own, sources)
    candidates = _candidates(own, weights, sources)
    comparisons = (_Comparison(own, parts) for parts in _origins(own, candidates))
    first = next(comparisons)
    is_refuted = any(change.is_certain for change in first.changes)  # Then only a copy elsewhere may overrule it.
    better = (one for one in chain([first], comparisons) if (one.is_copy if is_refuted else not one.changes))
    comparison = next(better, first)
    closest = _closest(own, weights, candidates, comparison.statements)
    shown = frozenset[str]().union(*(one.wording.keys | one.context for one in closest))
    stated = [number for evidence in sources for number in evidence.numbers] if own.of_kind("number") else []
    absent = {number.key for number in own.of_kind("number")} - {number.key for number in stated}
    missing = _texts([t for t in own.of_kind("number") if t.key in absent and not is_rounded(own, t, stated)])
    lacking = _texts([token for token in own.content if token.key not in shown and token.text not in missing])

    def verdict(grade: Grade, reason: str = "") -> Verdict:
        is_supported = grade in ("verbatim", "paraphrase")
        found_in = closest[0].label if is_supported and closest else ""
        return Verdict(claim, grade, reason, missing, lacking, closest, own.keys, found_in)

    is_copy = comparison.is_copy
    if claim.is_code:  # There every sign counts.
        is_copy = any("".join(claim.text.split()) in "".join(one.text.split()) for one in closest)
    if is_copy:
        return verdict("verbatim")
    if certain := next((change for change in comparison.changes if change.is_certain), None):
        return verdict("unsupported", certain.reason)
    if missing:
        return verdict("unsupported")
    if language not in languages and not claim.is_code:
        closest = closest or tuple(one for evidence in sources[:1] for one in evidence.statements[:_MOST_QUOTES])
        return verdict("unclear", "the source seems to be in another language")
    if _share(own.keys, shown | absent) < _COVERED:  # The numbers still absent are rounded ones.
        return verdict("unsupported", "the source lacks much of this")
    if claim.is_code:
        return verdict("unsupported", "the source has no such line of code")
    if comparison.changes:
        return verdict("unclear", next((change.reason for change in comparison.changes if change.reason), ""))
    return verdict("paraphrase" if comparison.is_nearly_the_same(closest, language) else "unclear")


def _texts(tokens: list[Token]) -> tuple[str, ...]:
    return tuple({token.key: token.text for token in tokens}.values())


def _share(keys: frozenset[str], among: frozenset[str]) -> float:
    return len(keys & among) / (len(keys) or 1)


def _weights(own: Wording, sources: Sequence[Evidence]) -> dict[str, float]:
    """A word tells more of where a claim came from if few statements have it."""
    counts = {key: sum(len(evidence.holders.get(key, ())) for evidence in sources) for key in sorted(own.keys)}
    return {key: 1 / math.log(2 + count) for key, count in counts.items()}


def _candidates(own: Wording, weights: dict[str, float], sources: Sequence[Evidence]) -> list[Statement]:
    if not own.keys:  # It has only small words, such as "So it is".
        return [one for evidence in sources for one in evidence.statements if own.spelling == one.wording.spelling][:1]
    scores: dict[Statement, float] = {}
    for key, weight in sorted(weights.items(), key=lambda item: -item[1]):
        checkpoint()
        holders = [evidence.holders.get(key, ()) for evidence in sources]
        if scores and sum(map(len, holders)) > _COMMON:  # It only adds to what rarer words have found.
            holders = [[statement for statement in scores if key in statement.wording.keys]]
        for statement in chain.from_iterable(holders):
            scores[statement] = scores.get(statement, 0) + weight

    def promise(statement: Statement) -> float:
        return scores[statement] + sum(weights[key] for key in (own.keys & statement.context) - statement.wording.keys)

    return heapq.nlargest(_CANDIDATES, scores, key=promise)


def _with_lead(statement: Statement, claim: Wording) -> list[Statement]:
    """A statement, after its lead if the claim draws on that too."""
    lead = statement.lead
    return [lead, statement] if lead and (claim.keys & lead.wording.keys) - statement.wording.keys else [statement]


def _best(claim: Wording, candidates: list[Statement]) -> list[list[Statement]]:
    """The statements that share most with a claim. Words come before numbers, which are what it may have wrong."""
    words = {token.key: 1 + ("_" in token.text) for token in claim.of_kind("word")}  # An identifier is the subject.
    pairs = set(pairwise(token.key for token in claim.spoken))

    def closeness(window: list[Statement]) -> tuple[int, ...]:
        shared = claim.keys & window[-1].context.union(*(statement.wording.keys for statement in window))
        in_itself = len(claim.keys & window[-1].wording.keys)
        if 3 * in_itself < len(shared):  # A long heading or lead is a statement of its own.
            shared &= window[-1].wording.keys
        return sum(words.get(key, 0) for key in shared), len(shared), -len(window), in_itself

    def order(window: list[Statement]) -> tuple[bool, int]:
        shared = pairs.intersection(pairwise(token.key for token in window[-1].wording.spoken))
        return claim.spelling in window[-1].wording.spelling, len(shared)

    windows = [(closeness(window), window) for window in (_with_lead(one, claim) for one in candidates)]
    top = max((score for score, _ in windows), default=None)
    return heapq.nlargest(_EQUALS_TRIED, (window for score, window in windows if score == top), key=order)


def _origins(own: Wording, candidates: list[Statement]) -> Iterator[list[tuple[Wording, list[Statement]]]]:
    """Where the claim most likely came from: one statement, or one for each of its clauses."""
    whole = _best(own, candidates) or [[]]
    covered = frozenset[str]().union(*(one.wording.keys | one.context for one in whole[0]))
    parts: list[tuple[list[Token], list[Statement]]] = []
    for clause in own.clauses.values():
        checkpoint()
        window = whole[0]
        has_new_word = any(token.key not in covered and not token.number for token in clause.of_kind("word"))
        if len(clause.keys) > 1 and has_new_word and (best := _best(clause, candidates)):
            gained = frozenset[str]().union(*(one.wording.keys for one in best[0]))
            if _share(clause.keys, gained) > max(_share(clause.keys, covered), 0.5):
                window = best[0]
        if parts and parts[-1][1] == window:
            parts[-1][0].extend(clause.tokens)
        else:
            parts.append(([*clause.tokens], window))
    if 1 < len({statement for _, window in parts for statement in window}) <= _MOST_QUOTES and len(parts) > 1:
        yield [(Wording(tokens), window) for tokens, window in parts]
    else:
        yield from ([(own, window)] for window in whole)


class _Comparison:
    """A claim's parts, each beside the statements that it is taken to come from."""

    def __init__(self, own: Wording, parts: list[tuple[Wording, list[Statement]]]) -> None:
        self.statements = list(dict.fromkeys(one for _, window in parts for one in reversed(window)))
        self._own, self._known, self.changes = own, frozenset[str](), list[Change]()
        in_order = sorted(self.statements, key=lambda statement: statement.position)
        self._source = Wording.joined(statement.wording.tokens for statement in in_order)
        replaced: list[tuple[list[Token], Change]] = []
        for part, window in parts:
            checkpoint()
            source = Wording.joined(statement.wording.tokens for statement in window)
            headings = Wording.joined(heading.wording.tokens for one in window for heading in one.headings)
            known = part.keys & (source.keys | headings.keys)
            self.changes += [_if_near(change, part, known) for change in changes(part, source, headings)]
            replaced += replacements(part, source, known)
            self._known |= known
        for new, change in replaced:  # Among other new words, one in place of another may well be its synonym.
            is_sole = own.keys - self._known <= {token.key for token in new}
            is_copied = len(parts) == 1 or any(token.is_name for token in new)
            self.changes.append(Change(change.reason, change.is_certain and is_sole and is_copied))
        self.changes = [_if_near(change, own, self._known) for change in self.changes]
        if any(own.spelling == one.spelling and one.wording.has("?") == own.has("?") for one in in_order):
            self.changes = []

    @property
    def is_copy(self) -> bool:
        """Whether the claim is whole clauses of the source, word for word."""
        if self.changes or any(self._own.spelling == one.spelling for one in self.statements):
            return not self.changes
        spoken, length = self._source.spoken, len(self._own.spoken)
        edges = {0, len(spoken), *(at + 1 for at, (a, b) in enumerate(pairwise(spoken)) if a.clause != b.clause)}
        starts = edges | {at + 1 for at in edges if spoken[at:] and spoken[at].lower in CLAUSE_STARTS}
        runs = (spoken[at : at + length] for at in starts if length and at + length in edges)
        return any(Wording(run).spelling == self._own.spelling for run in runs)

    def is_nearly_the_same(self, closest: Sequence[Statement], language: str) -> bool:
        """Whether the claim adds only a few plain words, which take the place of none."""
        own, stated = self._own, self._source.content
        apart = [token for token in own.content if token.key not in self._known]
        left_out = {token.key for token in stated if token.kind != "number"} - own.keys
        if language != "en" or not self._source.of_kind("filler"):  # Any word added or skipped could be a "not".
            skips = (a.key in own.keys and b.key in left_out and c.key in own.keys for a, b, c in triples(stated))
            return bool(own.keys) and not apart and not any(skips)
        if not apart or len(own.keys) < _LONG_ENOUGH_TO_ADD:
            return bool(own.keys) and not apart
        # Other sentences may add words, but a number only comes from a line that is none, such as a date line.
        lent = self._known.union(
            token.key
            for one in closest
            for token in one.wording.content
            if token.kind != "number" or one.text.rstrip("\"'”’)*")[-1:] not in STOPS + UNSPACED_STOPS
        )
        new = [token for token in apart if token.key not in lent]
        essential = {own.content[0].key, own.content[-1].key, *map(stem, ONE_SIDED)}
        if any(token.is_name or token.kind != "word" or token.key in essential for token in new):
            return False
        beside_left_out = {(a.key, 1) for a, b in pairwise(self._source.spoken) if b.key in left_out}
        beside_left_out |= {(b.key, -1) for a, b in pairwise(self._source.spoken) if a.key in left_out}
        beside_new = {(a.key, 1) for a, b in pairwise(own.spoken) if b in new and a.is_content}
        beside_new |= {(b.key, -1) for a, b in pairwise(own.spoken) if a in new and b.is_content}
        if beside_new & beside_left_out or (new and 0 < len(left_out) <= len(new) + 1):
            return False
        return _share(own.keys, self._known) >= _FROM_ITS_ORIGIN and _share(own.keys, lent) >= _NEARLY_ALL


def _if_near(change: Change, claim: Wording, known: frozenset[str]) -> Change:
    """A change is certain only in a near copy. Its numbers, and one word of two or three, may be the change itself."""
    new = {token.key for token in claim.content if token.kind != "number"} - known
    is_near = len(new) <= max(1, (1 - _NEAR_COPY) * len(claim.keys)) and bool(known)
    return change if is_near else Change("", False)


def _closest(
    own: Wording, weights: dict[str, float], candidates: list[Statement], origins: list[Statement]
) -> tuple[Statement, ...]:
    """The statements that the claim was compared with, then those that add most of what is still lacking."""
    chosen = origins[:_MOST_QUOTES]
    while len(chosen) < _MOST_QUOTES:
        lacking = own.keys.difference(*(statement.wording.keys | statement.context for statement in chosen))
        gains = {one: sum(weights[key] for key in sorted(lacking & one.wording.keys)) for one in candidates}
        if lacking and not any(gains.values()):  # The next closest may have what is lacking in other words.
            gains = {one: _share(own.keys, one.wording.keys) for one in candidates if one not in chosen}
            gains = {one: share for one, share in gains.items() if share >= _WORTH_QUOTING}
        if not any(gains.values()):
            break
        chosen.append(max(gains, key=gains.__getitem__))
    return tuple(chosen)
