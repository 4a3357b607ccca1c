"""Grade a claim against the texts that it cites. Only words are compared, so what they leave open is `unclear`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal

from websum.text.sentences import CLOSERS, STOPS
from websum.text.words import stem
from websum.tools.verify.alignment import MOST_QUOTES, Alignment, covered_by, share
from websum.tools.verify.changes import changes
from websum.tools.verify.claims import Claim
from websum.tools.verify.evidence import MAX_SENTENCE_CHARACTERS, Evidence, Statement
from websum.tools.verify.lexicon import CLAUSE_STARTS, ONE_SIDED
from websum.tools.verify.wording import Token, Wording, as_written, keys_of, language_of

Grade = Literal["verbatim", "paraphrase", "unclear", "unsupported"]
_SUPPORTED = ("verbatim", "paraphrase")

# Shares of a claim's words.
_COVERED = 0.52  # With less in the closest sentences together, the source lacks what is claimed.
_NEAR_COPY = 0.7  # With less in the statement that it came from, a difference may be mere rewording.
_FROM_ITS_ORIGIN, _NEARLY_ALL = 0.5, 0.7  # A paraphrase has these in that statement, and in the closest together.
_LONG_ENOUGH_TO_ADD = 5  # In a claim of fewer words, each one is the point.
_DATE_LINE, _ENDED = 10, re.compile(f"[{STOPS}]{CLOSERS}$")  # It has no more words than that, and no such end.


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
        return self.grade in _SUPPORTED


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
    alignment = Alignment.of(own, sources)
    stated = [number for evidence in sources for number in evidence.numbers] if own.of_kind("number") else []
    absent = keys_of(own.of_kind("number")) - {number.key for number in stated}
    missing = _texts(t for t in own.of_kind("number") if t.key in absent and not t.rounds(stated))
    closest, shown = alignment.closest, covered_by(alignment.closest)
    lacking = _texts(token for token in own.content if token.key not in shown and token.text not in missing)

    def verdict(grade: Grade, reason: str = "") -> Verdict:
        found_in = closest[0].label if grade in _SUPPORTED and closest else ""
        return Verdict(claim, grade, reason, missing, lacking, closest, own.keys, found_in)

    if claim.is_code:  # There every sign counts.
        is_copy = any("".join(claim.text.split()) in "".join(one.text.split()) for one in closest)
        return verdict("verbatim") if is_copy else verdict("unsupported", "the source has no such line of code")
    if any(own.spelling == one.spelling and own.has("?") == one.wording.has("?") for one in closest[:1]):
        return verdict("verbatim")
    found = list(changes(alignment))
    # Only in a near copy is a difference more than rewording. Its numbers, or one word or name, may be that difference.
    surnames = (token for before, token in pairwise(own.tokens) if before.is_name and before.key in alignment.new)
    new = alignment.new - keys_of(own.of_kind("number")) - keys_of(token for token in surnames if token.is_name)
    is_near = alignment.new < own.keys and len(new) <= max(1, (1 - _NEAR_COPY) * len(own.keys))
    if is_near and (certain := next((change for change in found if change.is_certain), None)):
        return verdict("unsupported", certain.reason)
    if missing:
        return verdict("unsupported")
    if not found and len(alignment.pairs) == 1 and _is_copy(own, alignment.pairs[0].source):
        return verdict("verbatim")
    if language not in languages:
        closest = closest or tuple(one for evidence in sources[:1] for one in evidence.statements[:MOST_QUOTES])
        return verdict("unclear", "the source seems to be in another language")
    if share(own.keys, shown | absent) < _COVERED:  # The numbers still absent are rounded ones.
        return verdict("unsupported", "the source lacks much of this")
    if found:
        return verdict("unclear", found[0].reason * is_near)
    return verdict("paraphrase" if _adds_little(own, alignment, language) else "unclear")


def _texts(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(
        {token.key: token.text if token.kind == "number" else as_written([token]) for token in tokens}.values()
    )


def _is_copy(own: Wording, source: Wording) -> bool:
    """Whether the claim is whole clauses of the source, word for word."""
    ends = set(accumulate(len(clause.spoken) for clause in source.clauses))
    starts = {0, *ends, *(at + 1 for at, token in enumerate(source.spoken) if token.lower in CLAUSE_STARTS)}
    runs = (source.spoken[at : at + len(own.spoken)] for at in starts if at + len(own.spoken) in ends)
    return bool(own.spoken) and any(Wording(run).spelling == own.spelling for run in runs)


def _adds_little(own: Wording, alignment: Alignment, language: str) -> bool:
    """Whether the words that the claim's origin lacks are few and plain."""
    apart = [token for token in own.content if token.key in alignment.new]
    stated = [token for pair in alignment.pairs for token in pair.source.spoken]
    if language != "en" or all(t.kind != "filler" for t in stated):  # Any word added or skipped could be a "not".
        kept = "".join("+" if t.key in own.keys else "#" if t.number else "-" for t in stated if t.is_content)
        return bool(own.keys) and not apart and "+-+" not in kept
    if not apart or len(own.keys) < _LONG_ENOUGH_TO_ADD:
        return bool(own.keys) and not apart
    # Other sentences may add words, but a number only comes from a line that is none, such as a date line.
    lines = [one for one in alignment.closest if len(one.wording.keys) <= _DATE_LINE and not _ENDED.search(one.text)]
    new = alignment.new - covered_by(lines) - (covered_by(alignment.closest) - keys_of(own.of_kind("number")))
    left_out = keys_of(token for token in stated if token.kind != "number") - own.keys
    if new and 0 < len(left_out) <= len(new) + 1:  # Then the new words may stand for those.
        return False
    essential = {own.content[0].key, own.content[-1].key, *map(stem, ONE_SIDED)}
    if any(t.is_name or t.kind != "word" or t.key in essential for t in apart if t.key in new):
        return False
    return 1 - share(own.keys, alignment.new) >= _FROM_ITS_ORIGIN and 1 - share(own.keys, new) >= _NEARLY_ALL
