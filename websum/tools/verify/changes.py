"""How a claim departs from the statement that it came from: by a word replaced, moved, dropped or added."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from typing import NamedTuple

from websum.runtime.deadline import checkpoint
from websum.tools.verify import lexicon
from websum.tools.verify.match import Match
from websum.tools.verify.wording import NOT, Token, Wording, keys_of

_LONGEST_REPLACED, _QUOTED_WORDS = 3, 12
_NEGATED = "the source negates this"


class Change(NamedTuple):
    reason: str
    is_certain: bool = True  # In a near copy. Otherwise it is only a reason to read the quotes.


def changes(match: Match) -> Iterator[Change]:
    for claim, source, headings in match.parts:
        yield from _replaced(claim, source, match.new)
        yield from _swapped(claim, source)
        yield from _left_out(claim, source)
        if any("_" in token.text and token.key in match.new for token in claim.content):
            subjects = [token.text for token in headings.content if "_" in token.text and token.key not in claim.keys]
            yield from (Change(f"the source says this of {name}", len(match.new) == 1) for name in subjects[-1:])
        for clause in claim.clauses:
            checkpoint()
            homes = _homes(clause, source)
            yield from _numbers(clause, homes, source)
            yield from _modifiers(clause, homes, source)
            if any(one.keys & other.keys & clause.keys for one, other in pairwise(homes)):  # "A reads X, B reads Y"
                yield Change("the source has these words in different clauses", False)


def _replaced(claim: Wording, source: Wording, new_words: frozenset[str]) -> Iterator[Change]:
    """What a word diff shows: a few words in place of a few that the claim lacks, or a negation on one side."""
    own, stated = claim.spoken, source.spoken
    ours, theirs = (Counter(token.key for token in tokens) for tokens in (own, stated))
    if any(ours[token.key] > theirs[token.key] > 0 for token in claim.of_kind("number")):
        yield Change("it repeats a number that the source does not", False)
    diff = SequenceMatcher(None, [t.key for t in own], [t.key for t in stated]).get_opcodes()
    for at, (step, start, end, first, last) in enumerate(diff):
        new, old = own[start:end], stated[first:last]
        old = old[-len(new) :] if not start else old[: len(new)] if end == len(own) else old  # The source may go on.
        around = [token for _, a, b, _, _ in diff[max(at - 1, 0) : at] + diff[at + 1 : at + 2] for token in own[a:b]]
        if 0 < start < len(own) and [t.key for t in old + new] == [NOT] and ours[NOT] != theirs[NOT]:
            yield Change(_NEGATED if old else f"the source does not say {new[0].text}")
        if step != "replace" or len(around) < 2 or not keys_of(around) or max(len(new), len(old)) > _LONGEST_REPLACED:
            continue
        if {new[0].lower, old[0].lower} in lexicon.CONVERSES:
            yield _instead(old, new, False)
        elif any(ours[key] > theirs[key] for key in keys_of(new)) and any(theirs[k] > ours[k] for k in keys_of(old)):
            # Among other new words, or in place of a column's name, a word may well be a synonym.
            is_single = any(token.is_name for token in new) or (len(keys_of(new)) == 1 and not source.has("|"))
            is_sole = (is_single and new_words <= keys_of(new)) or all(token.number for token in (*new, *old))
            if "".join(token.lower for token in new) != "".join(token.lower for token in old):  # "co-operation"
                yield _instead(old, new, is_sole and not new[0].rounds(old))


def _swapped(claim: Wording, source: Wording) -> Iterator[Change]:
    own = [at for at, token in enumerate(claim.tokens) if token.is_content and token.key in source.keys]
    stated = [token.key for token in source.content if token.key in claim.keys]
    moved = {at: key for at, key in zip(own, stated, strict=False) if claim.tokens[at].key != key}
    if claim.is_passive(source.keys) != source.is_passive(claim.keys):
        yield from [Change("the source may have the roles the other way round", False)] * (not moved)
    elif len(moved) == 2 and (pair := set(moved.values())) == {claim.tokens[at].key for at in moved}:
        first, *between, last = claim.tokens[min(moved) : max(moved) + 1]
        ours, theirs = ([token.key for token in one.spoken if token.key not in pair] for one in (claim, source))
        is_listed = all(token.lower in lexicon.JOINERS for token in between[:1] + between[-1:])
        is_exact = ours == theirs[: len(ours)]
        if first.kind == last.kind and not is_listed and (is_exact or last.is_name or last.number):
            yield Change(f"{first.text} and {last.text} have traded places", is_exact)


def _left_out(claim: Wording, source: Wording) -> Iterator[Change]:
    """A condition, limit, denial or doubt that the source puts around the claim's words. None reaches past a "but"."""
    for at, token in enumerate(source.tokens):
        if not (token.lower in lexicon.FRAMES or token.kind == "negation") or token.is_name:
            continue
        rest, before = (_until(run, lexicon.CONTRASTS) for run in (source.tokens[at:], source.tokens[:at][::-1]))
        phrase, previous = _until(rest, frozenset(",:")), [word.key for word in before if word.is_content][:1]
        wanted = keys_of(phrase[1:])
        is_lacking = 2 * len(wanted - claim.keys) >= len(wanted) > 0
        if token.lower in lexicon.CONDITIONS and claim.keys & wanted.union(previous or keys_of(rest)):
            is_sure = not (source.has("was", "were", "had") and token.lower in ("when", "until"))  # It tells the time.
            if not claim.has(*lexicon.CONDITIONS) and (is_sure or wanted - claim.keys):
                yield Change(f"it drops a condition: {_said(phrase)}", is_sure and (is_lacking or token.key == "if"))
            elif is_lacking:
                yield Change(f"the source's condition is: {_said(phrase)}", is_sure and claim.keys <= source.keys)
        elif token.lower in lexicon.RESTRICTIONS and is_lacking and keys_of(claim.content[-1:]) & keys_of(before[:1]):
            yield Change(f"the source goes on: {_said(phrase)}", token.lower == "only")
        elif token.kind == "negation" and not claim.of_kind("negation") and claim.keys & keys_of(rest):
            yield Change("the source may deny this" if token.lower != "untrue" else _NEGATED, token.lower == "untrue")
        elif token.lower in lexicon.DOUBTS and not claim.has(token.lower):
            is_near = claim.keys & keys_of(rest[:4] if rest[1:] else before)
            if is_near and (token.lower != "will" or claim.has("is", "are")):
                yield Change("the source may not state it as a fact", False)


def _homes(clause: Wording, source: Wording) -> list[Wording]:
    """The clauses of the source that together have the words of `clause`, the one with the most first."""
    homes, lacking = list[Wording](), keys_of(clause.of_kind("word")) & source.keys

    def fit(one: Wording) -> tuple[int, ...]:
        differing = {token.key for token in one.spoken} ^ {token.key for token in clause.spoken}
        is_same = one.spelling == clause.spelling
        return len(lacking & one.keys), len(clause.keys & one.keys), -len(differing - {NOT}), is_same

    while lacking or not homes:
        homes.append(max(source.clauses, key=fit))
        lacking -= homes[-1].keys
    return homes


def _numbers(clause: Wording, homes: list[Wording], source: Wording) -> Iterator[Change]:
    """Each number must be said of the same thing, not just stand somewhere in the sentence."""
    for own in clause.of_kind("number"):
        twins = [token for token in source.of_kind("number") if token.key == own.key]
        if twins and all(own.unit and twin.unit and twin.unit != own.unit for twin in twins):
            yield _instead(twins[:1], [own])
        places = [one for one in source.clauses if own.key in one.keys]
        if any({own.key} < place.keys <= clause.keys for place in places):  # "A earned $5m in 2019 and $7m in 2020"
            continue
        is_elsewhere = bool(places) and all(place not in homes and place.of_kind("word") for place in places)
        better = homes[: min((homes.index(place) for place in places if place in homes), default=None)]
        others = [token for home in better for token in home.of_kind("number") if token.key not in clause.keys]
        rivals = [token for token in others if token.measure == own.measure] or others * is_elsewhere
        if rivals and not own.rounds(rivals):
            yield _instead(rivals[:1], [own], bool(own.unit) or not any(place in homes for place in places))


def _modifiers(clause: Wording, homes: list[Wording], source: Wording) -> Iterator[Change]:
    """Negations and quantifiers must be the same, and bear on the same words."""
    theirs = [modifier for home in homes for modifier in home.modifiers]
    balance = Counter((token.key, word) for token, word in clause.modifiers)
    balance.subtract((token.key, word) for token, word in theirs)
    if sorted(token.key for token, _ in theirs) == sorted(token.key for token, _ in clause.modifiers):
        is_same = not any(balance.values()) or any(token.lower == "no" for token, _ in theirs)  # "No pets are allowed"
        yield from [Change("a negation or quantifier bears on another word", False)] * (not is_same)
        return
    for token, word in theirs:
        if balance[token.key, word] < 0 and word in clause.keys and (token.key == NOT or token.lower in lexicon.LIMITS):
            yield Change(_NEGATED if token.key == NOT else f"it drops the source's {token.text}")
    for token, word in clause.modifiers:
        if balance[token.key, word] > 0 and token.lower not in lexicon.LIMITS:
            yield Change(f"the source does not say {token.text}", word in source.keys)


def _instead(stated: list[Token], claimed: list[Token], is_certain: bool = True) -> Change:
    return Change(f"the source has {_said(stated)} where this has {_said(claimed)}", is_certain)


def _until(tokens: list[Token], ends: frozenset[str]) -> list[Token]:
    return list(takewhile(lambda token: token.lower not in ends, tokens))


def _said(tokens: list[Token]) -> str:
    # The month of a date has the whole date as its text.
    texts = [token.text for token in tokens if token.number or token.kind != "number"] or [tokens[0].text]
    joiner = "" if all(len(text) == 1 and not text.isascii() for text in texts) else " "
    return joiner.join(texts[:_QUOTED_WORDS]) + "…" * (len(texts) > _QUOTED_WORDS)
