"""The ways in which a claim departs from the statement that it came from.

Only words are compared, and a true claim may be worded quite differently from its source. So a difference counts as
certain only where the rest of the claim is the source's own words. Any other is a reason to read the quotes.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from websum.runtime.deadline import checkpoint
from websum.text.words import stem
from websum.tools.verify import lexicon
from websum.tools.verify.evidence import Alignment
from websum.tools.verify.wording import NOT, Token, Wording, as_written, keys_of

_MAX_PHRASE_WORDS = 3  # A longer run of words in place of another is rewording.
_MAX_QUOTED_WORDS = 12  # A reason quotes so many words at most.


class Difference(NamedTuple):
    """One departure, in words for the reply. Only a certain one makes a claim unsupported."""

    reason: str
    is_certain: bool = False


def differences(wording: Wording, alignment: Alignment, missing_numbers: Container[str]) -> Iterator[Difference]:
    """Yield every difference between a claim and its origin. `missing_numbers` stand nowhere in the cited texts."""
    new = alignment.new_keys
    new_words = new - keys_of(wording.of_kind("number"))
    for claim, source in alignment.pairs:
        yield from _replaced_words(claim, source, new)
        yield from _swapped_words(claim, source)
        yield from _dropped_conditions(claim, source, is_copy=not new_words)
        for clause in claim.clauses:
            checkpoint()
            homes = _home_clauses(clause, source)
            for number in clause.of_kind("number"):
                found = [*_other_unit(number, clause, source), *_other_number(number, clause, homes, source)]
                # Rewording seldom changes a number. But if the source has it elsewhere, that may be the true origin.
                most_new = len(wording.keys) // 2 if number.text in missing_numbers else 1
                is_near = new < wording.keys and len(new_words) <= most_new
                yield from (Difference(reason, is_certain and is_near) for reason, is_certain in found)
            yield from _other_modifiers(clause, homes, is_copy=not new_words)
            # "Alpha reads X, and Beta writes Y" has all the words of "Alpha writes Y".
            is_mixed = any(one.keys - claim.keys for one in homes[1:]) and any(_replaced_words(clause, homes[0], new))
            if is_mixed or any(one.keys & other.keys & clause.keys for one, other in pairwise(homes)):
                yield Difference("the source has these words in different clauses")


def has_opposite(token: Token) -> bool:
    return any(stem(token.lower) in side for row in _opposites() for side in row)


def _replaced_words(claim: Wording, source: Wording, new_keys: frozenset[str]) -> Iterator[Difference]:
    """Find a few words that stand in place of a few others, or a narrowing phrase that the claim skips."""
    own, stated = claim.spoken, source.spoken
    ours, theirs = (Counter(token.key for token in tokens) for tokens in (own, stated))
    added, lost = (ours - theirs).keys(), (theirs - ours).keys()
    steps = SequenceMatcher(None, [token.key for token in own], [token.key for token in stated]).get_opcodes()
    edits = [own[start:end] for step, start, end, _, _ in steps if step != "equal"]
    is_only_edit = sum(bool(keys_of(edit)) for edit in edits) <= 1 and ours[NOT] == theirs[NOT]
    for at, (step, start, end, first, last) in enumerate(steps):
        new, old = own[start:end], stated[first:last]
        # "Guests get a refund" skips the narrowing phrase of "Guests in Norway get a refund".
        narrowing = lexicon.RESTRICTIONS if end == len(own) else lexicon.RESTRICTIONS | lexicon.PREPOSITIONS
        if step == "insert" and start and old[0].lower in narrowing and keys_of(old) - claim.keys:
            yield Difference(f"it leaves out: {_quoted(old)}")
        # A lone negation stands inside one of the two sentences, and not in the other.
        if 0 < start < len(own) and [token.key for token in old + new] == [NOT] and ours[NOT] != theirs[NOT]:
            yield Difference(f"the source {'says' if old else 'does not say'} {_quoted(old + new)}", not new_keys)
        if not start or end == len(own):  # The source may start earlier, or go on.
            old = old[-len(new) :] if not start else old[: len(new)]
        # A replacement counts only if it is short, and if the words around it are the same on both sides.
        around = [token for _, a, b, _, _ in steps[max(at - 1, 0) : at] + steps[at + 1 : at + 2] for token in own[a:b]]
        if step != "replace" or len(around) < 2 or not keys_of(around) or max(len(new), len(old)) > _MAX_PHRASE_WORDS:
            continue
        if len(new) == len(old) == 1 and _are_opposites(new[0], old[0]):
            yield _instead(old, new, is_only_edit)
        elif all(not token.is_content or token.lower in lexicon.PARTICLES for token in new + old):
            if not any({token.lower for token in run} <= lexicon.EMPTY for run in (new, old)):
                yield _instead(old, new)
        elif keys_of(new) & added and keys_of(old) & lost and not _is_same_word(new, old):
            are_numbers = all(token.number for token in new + old) and not new[0].rounds(old)
            are_names = is_only_edit and all(token.is_name for token in new + old if token.is_content)
            # Any other word may be a synonym, but nobody rewords a sentence by changing a single word of it.
            is_sole_word = len(edits) == len(new) == last - first == 1 and new[0].kind == "word"
            yield _instead(old, new, new_keys <= keys_of(new) and (are_numbers or are_names or is_sole_word))


def _is_same_word(one: list[Token], other: list[Token]) -> bool:
    """Tell whether two runs spell one thing, like "co-operation" and "cooperation", or "Postgres" and "PostgreSQL"."""
    short, long = sorted(("".join(token.lower for token in run) for run in (one, other)), key=len)
    return short == long or (one[0].is_name and len(short) > 3 and long.startswith(short))


def _are_opposites(new: Token, old: Token) -> bool:
    shorter, longer = sorted((new.lower, old.lower), key=len)
    if len(shorter) > 3 and longer.removesuffix(shorter) in lexicon.NEGATING_PREFIXES:
        return True
    pair = {stem(shorter), stem(longer)}
    return any(pair & one and pair & other for one, other in _opposites())


@functools.cache
def _opposites() -> list[tuple[frozenset[str], ...]]:
    return [tuple(frozenset(map(stem, side)) for side in row) for row in lexicon.OPPOSITES]


def _swapped_words(claim: Wording, source: Wording) -> Iterator[Difference]:
    """Find two words or short phrases that stand in each other's places, other than in a list."""
    shared = [at for at, token in enumerate(claim.tokens) if token.is_content and token.key in source.keys]
    stated = [token.key for token in source.content if token.key in claim.keys]
    moved = [n for n, (at, key) in enumerate(zip(shared, stated, strict=False)) if claim.tokens[at].key != key]
    # The passive turns the order around, so there it is the same order that is suspect.
    is_other_voice = claim.is_passive(source.keys) != source.is_passive(claim.keys)
    if is_other_voice and not moved:
        yield Difference("the source may have the roles the other way round")
    if is_other_voice or not moved:
        return
    places, wanted = shared[moved[0] : moved[-1] + 1], stated[moved[0] : moved[-1] + 1]
    for head, tail in product(range(1, _MAX_PHRASE_WORDS + 1), repeat=2):  # These count each phrase's words.
        swapped_back = [claim.tokens[at].key for at in places[-tail:] + places[head:-tail] + places[:head]]
        if swapped_back != wanted or not (head + tail < len(places) or head == tail == 1):
            continue
        first, last = claim.tokens[places[0] : places[head - 1] + 1], claim.tokens[places[-tail] : places[-1] + 1]
        between = claim.tokens[places[head - 1] + 1 : places[-tail]]
        is_list = {between[0].lower, between[-1].lower} <= lexicon.JOINERS if between else not last[0].number
        ours, theirs = ([t.key for t in one.spoken if t.key not in keys_of(first + last)] for one in (claim, source))
        is_rest_copied = ours == theirs[: len(ours)]
        are_names = head == tail == 1 and all(token.number or token.text[0].isupper() for token in first + last)
        if first[0].kind == last[0].kind and not is_list and (is_rest_copied or are_names):
            yield Difference(f"{_quoted(first)} and {_quoted(last)} have traded places", is_rest_copied)


def _dropped_conditions(claim: Wording, source: Wording, is_copy: bool) -> Iterator[Difference]:
    """Find a condition, denial or doubt that the source puts around the claim's words."""
    doubts = lexicon.DOUBTS | lexicon.OTHER_TENSES if claim.has("is", "are") else lexicon.DOUBTS
    for at, token in enumerate(source.tokens):
        if token.is_name or not (
            token.lower in doubts or token.lower in lexicon.CONDITIONS or token.kind == "negation"
        ):
            continue
        rest, before = (_until(run, lexicon.CONTRASTS) for run in (source.tokens[at:], source.tokens[:at][::-1]))
        phrase, previous = _until(rest, frozenset(",:")), [word.key for word in before if word.is_content][:1]
        wanted = keys_of(phrase[1:])
        is_lacking = 2 * len(wanted - claim.keys) >= len(wanted) > 0
        if token.lower in lexicon.CONDITIONS and claim.keys & wanted.union(previous or keys_of(rest)):
            # In a story about the past, "when" and "until" give a time and not a condition.
            tells_time = token.lower in ("when", "until") and source.has("was", "were", "had")
            if is_lacking or not (tells_time or claim.has(*lexicon.CONDITIONS)):
                # "A recreated path" may be short for "if the path is deleted and recreated".
                is_dropped = is_lacking if claim.has(*lexicon.CONDITIONS) else is_lacking and not wanted & claim.keys
                is_certain = is_copy and is_dropped and not tells_time
                yield Difference(f"the source's condition is: {_quoted(phrase)}", is_certain)
        elif token.kind == "negation" and not claim.of_kind("negation") and claim.keys & keys_of(rest):
            yield Difference(f"the source says: {_quoted(phrase)}")
        elif token.lower in doubts and not claim.has(token.lower) and claim.keys & keys_of(rest[1:4] or before):
            yield Difference("the source may not state it as a present fact")


def _home_clauses(clause: Wording, source: Wording) -> list[Wording]:
    """Return the clauses of the source that together have the words of `clause`, the one with the most first."""
    homes, lacking = list[Wording](), keys_of(clause.of_kind("word")) & source.keys

    def fit(one: Wording) -> tuple[int, ...]:
        differing = {token.key for token in one.spoken} ^ {token.key for token in clause.spoken}
        is_same = one.spelling == clause.spelling
        return len(lacking & one.keys), len(clause.keys & one.keys), -len(differing - {NOT}), is_same

    while lacking or not homes:
        homes.append(max(source.clauses, key=fit))
        lacking -= homes[-1].keys
    return homes


def _other_unit(number: Token, clause: Wording, source: Wording) -> Iterator[Difference]:
    """Find that the source has the value, but with another unit, or with a word in place of one."""
    if not (twins := [token for token in source.of_kind("number") if token.key == number.key]):
        return
    counted = {one.measure for one in (number, *twins) if not one.unit} - {"", "date"} - (clause.keys & source.keys)
    if all(number.unit and twin.unit and twin.unit != number.unit for twin in twins):
        yield _instead(twins[:1], [number], is_certain=True)
    elif counted and all(bool(twin.unit) != bool(number.unit) for twin in twins):  # "10 points" is not "10%".
        yield Difference(f"the source's {_quoted(twins[:1])} may count something else")


def _other_number(number: Token, clause: Wording, homes: list[Wording], source: Wording) -> Iterator[Difference]:
    """Find that the source gives this clause's subject another number, even if it has this one for something else."""
    places = [one for one in source.clauses if number.key in one.keys]
    if any({number.key} < place.keys <= clause.keys for place in places):  # "It earned $5m in 2019 and $7m in 2020."
        return
    # `places` are the source's clauses with this number, and `homes` those with the claim's words. A number in a
    # home that fits better than the number's own place is the one that the source gives the subject.
    at_home = [homes.index(place) for place in places if place in homes]
    is_bare = not all(place.of_kind("word") for place in places)  # "In 1990," may go with any clause.
    nearer = source.clauses if is_bare and not at_home else homes[: min(at_home, default=None)]
    others = [token for one in nearer for token in one.of_kind("number") if token.key not in clause.keys]
    rivals = [token for token in others if token.measure == number.measure]
    belongs_elsewhere = bool(places) and not (at_home or is_bare)
    if belongs_elsewhere and others:
        yield _instead((rivals or others)[:1], [number], is_certain=True)
    elif rivals and not number.rounds(rivals):
        counts_the_same = number.unit if at_home else number.measure or clause.keys - {number.key} <= source.keys
        yield _instead(rivals[:1], [number], not is_bare and bool(counts_the_same))


def _other_modifiers(clause: Wording, homes: list[Wording], is_copy: bool) -> Iterator[Difference]:
    """Find a negation or quantifier that only one side has, or that bears on another word."""
    theirs = [modifier for home in homes for modifier in home.modifiers]
    balance = Counter((token.key, word) for token, word in clause.modifiers)
    balance.subtract((token.key, word) for token, word in theirs)
    if sorted(token.key for token, _ in theirs) == sorted(token.key for token, _ in clause.modifiers):
        # "No pets are allowed" says the same as "Pets are not allowed".
        if any(balance.values()) and not any(token.lower == "no" for token, _ in theirs):
            yield Difference("a negation or quantifier bears on another word")
        return
    # "It runs only as root" says the same as "It does not run except as root", so a quantifier leaves it open.
    is_certain = is_copy and all(key == NOT for (key, _), count in balance.items() if count)
    for token, word in theirs:
        if balance[token.key, word] < 0 and word in clause.keys and (token.key == NOT or token.lower in lexicon.LIMITS):
            yield Difference(f"it drops the source's {_quoted([token])}", is_certain)
    for token, word in clause.modifiers:
        if balance[token.key, word] > 0 and token.lower not in lexicon.LIMITS:
            yield Difference(f"the source does not say {_quoted([token])}", is_certain)


def _instead(stated: list[Token], claimed: list[Token], is_certain: bool = False) -> Difference:
    return Difference(f"the source has {_quoted(stated)} where this has {_quoted(claimed)}", is_certain)


def _until(tokens: list[Token], ends: frozenset[str]) -> list[Token]:
    return list(takewhile(lambda token: token.lower not in ends, tokens))


def _quoted(tokens: list[Token]) -> str:
    return as_written(tokens[:_MAX_QUOTED_WORDS]) + "…" * (len(tokens) > _MAX_QUOTED_WORDS)
