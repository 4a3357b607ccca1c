"""How a claim departs from the statement that it came from: by a word replaced, moved, dropped or added."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from websum.runtime.deadline import checkpoint
from websum.tools.verify import lexicon
from websum.tools.verify.alignment import Alignment
from websum.tools.verify.wording import NOT, Token, Wording, as_written, keys_of

_PHRASE_WORDS, _QUOTED_WORDS = 3, 12
_NEGATED = "the source negates this"


class Change(NamedTuple):
    reason: str
    is_certain: bool = True  # In a near copy. Otherwise it is only a reason to read the quotes.


def changes(alignment: Alignment) -> Iterator[Change]:
    new = alignment.new
    for claim, source, headings in alignment.pairs:
        yield from _edits(claim, source, new)
        yield from _swapped(claim, source)
        yield from _left_out(claim, source)
        if any("_" in token.text and token.key in new for token in claim.content):
            subjects = [token.text for token in headings.content if "_" in token.text and token.key not in claim.keys]
            yield from (Change(f"the source says this of {name}", len(new) == 1) for name in subjects[-1:])
        for clause in claim.clauses:
            checkpoint()
            homes = _homes(clause, source)
            yield from _numbers(clause, homes, source)
            yield from _modifiers(clause, homes, source)
            is_mixed = any(home.keys - claim.keys for home in homes[1:]) and any(_edits(clause, homes[0], new))
            if is_mixed or any(one.keys & other.keys & clause.keys for one, other in pairwise(homes)):
                yield Change("the source has these words in different clauses", False)  # "A reads X and B reads Y"


def _edits(claim: Wording, source: Wording, new_words: frozenset[str]) -> Iterator[Change]:
    """What a word diff shows: a negation on one side, a phrase skipped, or a few words in place of a few others."""
    own, stated = claim.spoken, source.spoken
    ours, theirs = (Counter(token.key for token in tokens) for tokens in (own, stated))
    added, lost = (ours - theirs).keys(), (theirs - ours).keys()
    if keys_of(claim.of_kind("number")) & added & source.keys:
        yield Change("it repeats a number that the source does not", False)
    diff = SequenceMatcher(None, [t.key for t in own], [t.key for t in stated]).get_opcodes()
    for at, (step, start, end, first, last) in enumerate(diff):
        new, old, is_inside = own[start:end], stated[first:last], 0 < start < len(own)
        old = old[-len(new) :] if not start else old[: len(new)] if end == len(own) else old  # The source may go on.
        around = [token for _, a, b, _, _ in diff[max(at - 1, 0) : at] + diff[at + 1 : at + 2] for token in own[a:b]]
        if is_inside and [token.key for token in old + new] == [NOT] and ours[NOT] != theirs[NOT]:
            yield Change(_NEGATED if old else f"the source does not say {_said(new)}")
        elif is_inside and not new and old[0].lower in lexicon.NARROWING and keys_of(old) - claim.keys:
            yield Change(f"it leaves out: {_said(old)}", False)
        elif step != "replace" or len(around) < 2 or not keys_of(around) or max(len(new), len(old)) > _PHRASE_WORDS:
            continue
        elif all(not token.is_content or token.lower in lexicon.PARTICLES for token in new + old):
            if not any({token.lower for token in run} <= lexicon.EMPTY for run in (new, old)):
                yield _instead(old, new, False)
        elif keys_of(new) & added and keys_of(old) & lost and _run_together(new) != _run_together(old):
            # Among other new words, or in place of a column's name, a word may well be a synonym.
            is_single = any(t.is_name and t.key in added for t in new) or (
                len(keys_of(new)) == 1 and not source.has("|")
            )
            is_sole = (is_single and new_words <= keys_of(new)) or all(token.number for token in new + old)
            yield _instead(old, new, is_sole and not new[0].rounds(old))


def _swapped(claim: Wording, source: Wording) -> Iterator[Change]:
    """Two words or short phrases that stand in each other's places, other than in a list."""
    shared = [at for at, token in enumerate(claim.tokens) if token.is_content and token.key in source.keys]
    stated = [token.key for token in source.content if token.key in claim.keys]
    moved = [n for n, (at, key) in enumerate(zip(shared, stated, strict=False)) if claim.tokens[at].key != key]
    is_turned = claim.is_passive(source.keys) != source.is_passive(claim.keys)
    if is_turned and not moved:
        yield Change("the source may have the roles the other way round", False)
    if is_turned or not moved:
        return
    own, wanted = shared[moved[0] : moved[-1] + 1], stated[moved[0] : moved[-1] + 1]
    for a, b in product(range(1, _PHRASE_WORDS + 1), repeat=2):
        swapped_back = [claim.tokens[at].key for at in own[-b:] + own[a:-b] + own[:a]]
        if (a + b < len(own) or a == b == 1) and swapped_back == wanted:
            first, last = claim.tokens[own[0] : own[a - 1] + 1], claim.tokens[own[-b] : own[-1] + 1]
            between, pair = claim.tokens[own[a - 1] + 1 : own[-b]], keys_of(first + last)
            ours, theirs = ([token.key for token in one.spoken if token.key not in pair] for one in (claim, source))
            is_listed = {between[0].lower, between[-1].lower} <= lexicon.JOINERS if between else not last[0].number
            is_exact = ours == theirs[: len(ours)]
            are_names = a == b == 1 and all(token.number or token.text[0].isupper() for token in first + last)
            if first[0].kind == last[0].kind and not is_listed and (is_exact or are_names):
                yield Change(f"{_said(first)} and {_said(last)} have traded places", is_exact)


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
            elif is_lacking or (not claim.has(token.lower) and (token.lower == "unless" or claim.has("unless"))):
                yield Change(f"the source's condition is: {_said(phrase)}", is_sure and claim.keys <= source.keys)
        elif token.lower in lexicon.RESTRICTIONS and is_lacking and keys_of(claim.content[-1:]) & keys_of(before[:1]):
            yield Change(f"the source goes on: {_said(phrase)}", token.lower == "only")
        elif token.kind == "negation" and not claim.of_kind("negation") and claim.keys & keys_of(rest):
            yield Change("the source may deny this" if token.lower != "untrue" else _NEGATED, token.lower == "untrue")
        elif token.lower in lexicon.DOUBTS and not claim.has(token.lower):
            is_near = claim.keys & keys_of(rest[:4] if rest[1:] else before)
            if is_near and (token.lower not in lexicon.TENSES or claim.has("is", "are")):
                yield Change("the source may not state it as a present fact", False)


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
        if twins := [token for token in source.of_kind("number") if token.key == own.key]:
            yield from _other_unit(own, twins, clause.keys & source.keys)
        places = [one for one in source.clauses if own.key in one.keys]
        if any({own.key} < place.keys <= clause.keys for place in places):  # "A earned $5m in 2019 and $7m in 2020"
            continue
        at_home = [homes.index(place) for place in places if place in homes]
        # "In 1990," or "and 7": it may go with any clause.
        is_bare = not all(place.of_kind("word") for place in places)
        nearer = source.clauses if is_bare and not at_home else homes[: min(at_home, default=None)]
        others = [token for one in nearer for token in one.of_kind("number") if token.key not in clause.keys]
        rivals = [t for t in others if t.measure == own.measure] or others * bool(places and not (at_home or is_bare))
        if rivals and not own.rounds(rivals):
            yield _instead(rivals[:1], [own], not is_bare and (bool(own.unit) or not at_home))


def _other_unit(own: Token, twins: list[Token], shared: frozenset[str]) -> Iterator[Change]:
    """The source has the value, as `twins`, but with another unit, or with a word in place of one."""
    counted = {one.measure for one in (own, *twins) if not one.unit} - {"", "date"} - shared
    if all(own.unit and twin.unit and twin.unit != own.unit for twin in twins):
        yield _instead(twins[:1], [own])
    elif counted and all(bool(twin.unit) != bool(own.unit) for twin in twins):  # "10 points" for "10%"
        yield Change(f"the source's {_said(twins[:1])} may count something else", False)


def _modifiers(clause: Wording, homes: list[Wording], source: Wording) -> Iterator[Change]:
    """Negations and quantifiers must be the same, and bear on the same words."""
    theirs = [modifier for home in homes for modifier in home.modifiers]
    balance = Counter((token.key, word) for token, word in clause.modifiers)
    balance.subtract((token.key, word) for token, word in theirs)
    if sorted(token.key for token, _ in theirs) == sorted(token.key for token, _ in clause.modifiers):
        is_same = not any(balance.values()) or any(token.lower == "no" for token, _ in theirs)  # "No pets are allowed"
        if not is_same:
            yield Change("a negation or quantifier bears on another word", False)
        return
    for token, word in theirs:
        if balance[token.key, word] < 0 and word in clause.keys and (token.key == NOT or token.lower in lexicon.LIMITS):
            yield Change(_NEGATED if token.key == NOT else f"it drops the source's {_said([token])}")
    for token, word in clause.modifiers:
        if balance[token.key, word] > 0 and token.lower not in lexicon.LIMITS:
            yield Change(f"the source does not say {_said([token])}", word in source.keys)


def _instead(stated: list[Token], claimed: list[Token], is_certain: bool = True) -> Change:
    return Change(f"the source has {_said(stated)} where this has {_said(claimed)}", is_certain)


def _until(tokens: list[Token], ends: frozenset[str]) -> list[Token]:
    return list(takewhile(lambda token: token.lower not in ends, tokens))


def _run_together(tokens: list[Token]) -> str:
    return "".join(token.lower for token in tokens)  # "co-operation" is "cooperation".


def _said(tokens: list[Token]) -> str:
    return as_written(tokens[:_QUOTED_WORDS]) + "…" * (len(tokens) > _QUOTED_WORDS)
