"""The grade of one claim against the texts that it cites. What a comparison of words leaves open is `unclear`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from websum.text.sentences import CLOSERS, STOPS
from websum.tools.verify.claims import Claim
from websum.tools.verify.differences import differences, has_opposite
from websum.tools.verify.evidence import MAX_SENTENCE_CHARACTERS, Alignment, Evidence, Statement, align, covered_by
from websum.tools.verify.wording import Token, Wording, as_written, keys_of, language_of, share

Grade = Literal["verbatim", "paraphrase", "unclear", "unsupported"]

_LEAST_SHARE_ON_SUBJECT = 0.1  # A source with less of a claim's words is on another subject.
_LEAST_SHARE_IN_ORIGIN = 0.5  # A paraphrase has this share of its words in the statement that it came from.
_LEAST_SHARE_IN_QUOTES = 0.7  # It has this share in the closest statements together.
_LEAST_WORDS_TO_ADD_ONE = 5  # In a shorter claim each word is the point, so a paraphrase may add none.
_MAX_DATELINE_WORDS = 10  # A dateline has at most so many words, and no final punctuation.
_FINAL_PUNCTUATION = re.compile(f"[{STOPS}]{CLOSERS}$")


@dataclass(frozen=True, slots=True)
class Verdict:
    """A claim's grade, with what a reader needs in order to check it."""

    claim: Claim
    grade: Grade
    reason: str = ""
    missing_numbers: tuple[str, ...] = ()  # These numbers of the claim stand nowhere in the cited texts.
    new_words: tuple[str, ...] = ()  # `closest` lacks these words of the claim.
    closest: tuple[Statement, ...] = ()  # The closest comes first.
    keys: frozenset[str] = frozenset()  # These are the claim's words, as they are compared.
    found_in: str = ""  # The text with this label supports the claim, but is not cited by it.

    @property
    def is_supported(self) -> bool:
        return self.grade in ("verbatim", "paraphrase")


def grade(claim: Claim, known: Mapping[str, Evidence]) -> Verdict:
    """Grade a claim. `known` holds every text that may be cited, and a claim that cites none is checked against all."""
    if len(claim.text) > MAX_SENTENCE_CHARACTERS:
        return Verdict(claim, "unclear", "it is too long to check, so split it")
    if not claim.citations:
        verdict = _judge(claim, list(known.values()))
        return replace(verdict, found_in=_supporting_label(verdict))
    if unknown := [label for label in claim.citations if label not in known]:
        verdict = Verdict(claim, "unsupported", f"there is no passage [{unknown[0]}]")
    else:
        verdict = _judge(claim, [known[label] for label in claim.citations])
    others = [evidence for label, evidence in known.items() if unknown or label not in claim.citations]
    if verdict.is_supported or not others:
        return verdict
    return replace(verdict, found_in=_supporting_label(_judge(claim, others)))


def _supporting_label(verdict: Verdict) -> str:
    return verdict.closest[0].label if verdict.is_supported and verdict.closest else ""


def _judge(claim: Claim, sources: Sequence[Evidence]) -> Verdict:
    """Grade a claim against these texts together."""
    # A claim that shares its source's words shares its language, and the longer text tells that better.
    languages = Counter(evidence.language for evidence in sources)
    language = language_of(claim.text, languages.most_common(1)[0][0] if languages else "")
    wording = Wording.of(claim.text, next(iter(languages)) if len(languages) == 1 else language)
    alignment = align(wording, sources)
    closest, shown = alignment.closest, covered_by(alignment.closest)
    missing = _spellings(number for number in wording.of_kind("number") if not any(one.has(number) for one in sources))
    lacking = _spellings(token for token in wording.content if token.key not in shown and token.text not in missing)

    def verdict(grade: Grade, reason: str = "") -> Verdict:
        return Verdict(claim, grade, reason, missing, lacking, closest, wording.keys)

    if claim.is_code:  # In code every sign counts.
        is_copy = any(_code_spelling(claim.text) in _code_spelling(one.text) for one in closest)
        return verdict("verbatim") if is_copy else verdict("unclear", "the source has no such line of code")
    if any(wording.spelling == one.spelling and wording.has("?") == one.wording.has("?") for one in closest[:1]):
        return verdict("verbatim")
    found = list(differences(wording, alignment, missing))
    if certain := next((difference for difference in found if difference.is_certain), None):
        return verdict("unsupported", certain.reason)
    if not found and wording.keys and any(wording.spelling in one.spelling for one in closest[:1]):
        return verdict("verbatim")
    if language not in languages:
        return verdict("unclear", "the source seems to be in another language")
    if len(wording.keys) > 2 and share(wording.keys, shown) < _LEAST_SHARE_ON_SUBJECT:
        return verdict("unsupported", "the source is on another subject")
    if found or missing:
        # In a free rewording, one difference out of many would only mislead.
        return verdict("unclear", found[0].reason if found and len(alignment.new_keys) <= 1 else "")
    return verdict("paraphrase" if _adds_little(wording, alignment, language) else "unclear")


def _code_spelling(text: str) -> str:
    """Return a line without its spacing. Names and numbers stay whole, so that `x = 3` is no part of `x = 30`."""
    return " ".join(("", *re.findall(r"\w+(?:-\w+|\.\d+)*|\S", text), ""))


def _spellings(tokens: Iterable[Token]) -> tuple[str, ...]:
    """Return each different word once, as the claim has it. The numbers of a date are given one by one."""
    by_key = {token.key: token.text if token.kind == "number" else as_written([token]) for token in tokens}
    return tuple(by_key.values())


def _adds_little(claim: Wording, alignment: Alignment, language: str) -> bool:
    """Tell whether the claim's words that its origin lacks are few enough, and plain enough, for a paraphrase."""
    stated = [token for _, source in alignment.pairs for token in source.spoken]
    if language != "en" or all(token.kind != "filler" for token in stated):
        # In a language that the lexicon may not know, any word that is added or skipped could be a negation.
        kept = "".join("+" if t.key in claim.keys else "#" if t.number else "-" for t in stated if t.is_content)
        return bool(claim.keys) and not alignment.new_keys and "+-+" not in kept
    if not alignment.new_keys or len(claim.keys) < _LEAST_WORDS_TO_ADD_ONE:
        return bool(claim.keys) and not alignment.new_keys

    # The other quotes may supply words, but only a dateline may supply a number.
    supplied = covered_by(alignment.closest) - keys_of(claim.of_kind("number"))
    added = alignment.new_keys - supplied - covered_by(filter(_is_dateline, alignment.closest))
    left_out = keys_of(token for token in stated if token.kind != "number") - claim.keys
    if added and 0 < len(left_out) <= len(added) + 1:  # Then the added words may stand in place of those.
        return False
    ends = (claim.content[0].key, claim.content[-1].key)  # These are usually the subject and the point.
    if any(t.is_name or t.kind != "word" or t.key in ends or has_opposite(t) for t in claim.content if t.key in added):
        return False
    in_origin, in_quotes = (1 - share(claim.keys, keys) for keys in (alignment.new_keys, added))
    return in_origin >= _LEAST_SHARE_IN_ORIGIN and in_quotes >= _LEAST_SHARE_IN_QUOTES


def _is_dateline(statement: Statement) -> bool:
    return len(statement.wording.keys) <= _MAX_DATELINE_WORDS and not _FINAL_PUNCTUATION.search(statement.text)
