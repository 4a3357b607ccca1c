"""The small changes by which a claim keeps its source's words and loses its meaning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from websum.runtime.deadline import checkpoint
from websum.tools.verify import lexicon
from websum.tools.verify.lexicon import CONTRASTS
from websum.tools.verify.wording import Token, Wording, triples

_LONGEST_REPLACED, _QUOTED_WORDS = 3, 12
_EDGE = Token("mark", "", "")


class Change(NamedTuple):
    reason: str
    is_certain: bool = True  # Otherwise it is only a reason to read the quotes.


def changes(claim: Wording, source: Wording, headings: Wording) -> list[Change]:
    """How `claim` departs from the statement that it came from, supposing that it is a near copy."""
    if edits := list(_edits(claim, source)):
        return edits
    if source.has("respectively") and not claim.has("respectively"):
        return [Change("the source pairs its items in order", False)]
    return [
        *_negations(claim, source, is_claim=True),
        *_negations(source, claim, is_claim=False),
        *_numbers(claim, source, headings),
        *_qualifiers(claim, source),
        *_conditions(claim, source),
        *_roles(claim, source),
        *_subject(claim, source, headings),
    ]


def _edits(claim: Wording, source: Wording) -> Iterator[Change]:
    """For a claim that is a copy apart from its numbers and negations, each of these must be the same, in its place."""
    own, stated = (
        [(at, "#" if t.kind == "number" else t.key) for at, t in enumerate(wording.spoken) if t.kind != "negation"]
        for wording in (claim, source)
    )
    wanted, frame = [key for _, key in own], [key for _, key in stated]
    differing = [(claim.spoken[a], source.spoken[b]) for (a, x), (b, y) in zip(own, stated, strict=False) if x != y]
    if len(own) == len(stated) and len(differing) == 1 and len(_keys(differing[0]) & source.keys) == 2:
        yield _instead(differing[0][1].text, differing[0][0].text)  # With a word from elsewhere in the sentence.
    starts = [at for at in range(len(frame)) if len(wanted) > 2 and frame[at : at + len(wanted)] == wanted]
    # Where the words repeat, or are left to be understood, the other checks tell which place is meant.
    topics = ((_topic(source, number), source.clauses[number.clause].keys) for number in source.of_kind("number"))
    has_fewer = len(claim.of_kind("number")) < len(source.of_kind("number"))
    if len(starts) != 1 or (has_fewer and any(claim.keys <= topic != keys for topic, keys in topics)):
        return
    first, last = stated[starts[0]][0], stated[starts[0] + len(own) - 1][0]
    if (claim.spoken[0].lower == "no") == (first > 0 and source.spoken[first - 1].lower == "no"):  # It may move.
        for ours, theirs in zip(claim.spoken[own[0][0] :], source.spoken[first : last + 1], strict=False):
            if (
                ours.key != theirs.key
                and {ours.kind, theirs.kind} != {"negation"}
                and not is_rounded(claim, ours, [theirs])
            ):
                is_number = ours.kind == theirs.kind == "number"
                yield _instead(theirs.text, ours.text) if is_number else Change("a negation differs from the source")
                return


def _negations(one: Wording, other: Wording, *, is_claim: bool) -> Iterator[Change]:
    """Each negation of `one` that `other` lacks."""
    reason = "the source lacks this negation" if is_claim else "the source negates this"
    for at, denied in one.denials.items():
        checkpoint()
        clause = one.clauses[denied.clause]
        # Where the word stands in several clauses, the negation concerns only those that were drawn from its own.
        twins = [twin for twin in other.like(clause, denied.key) if clause in one.like(twin, denied.key)]
        theirs = [word.key for twin in twins for word in twin.denials.values()]
        reaches_far = any(wording.has("no", "neither") for wording in (other, *[one] * bool(theirs)))
        reached = _keys(_until(one.tokens[at:], CONTRASTS))
        if twins and not theirs:
            yield Change(reason, not reaches_far)
        elif theirs and (len(theirs) < len(clause.denials) or not (denied.key in theirs or reaches_far)):
            yield Change("the source negates another word", False)
        elif not theirs and (is_claim or (not other.denials and reached & other.keys)):
            denies_rest = "that" in (later.lower for later in one.tokens[at : at + 3])  # "It is not true that"
            yield Change(reason if denies_rest else "a negation may differ", denies_rest)


def _numbers(claim: Wording, source: Wording, headings: Wording) -> Iterator[Change]:
    """Each number must be said of the same thing, not just stand somewhere in the sentence."""
    stated = source.of_kind("number")
    topics = {other.clause: _topic(source, other) for other in stated} if claim.of_kind("number") else {}
    for own in claim.of_kind("number"):
        checkpoint()
        keys, counted = claim.clauses[own.clause].keys, claim.word_after(own)
        twins = [other for other in stated if other.key == own.key]
        if twins and all(own.unit and twin.unit and twin.unit != own.unit for twin in twins):
            yield _instead(twins[0].text, own.text)
        context = keys - {own.key}
        fit = {clause: len(context & topic) for clause, topic in topics.items()}
        best = max((fit[twin.clause] for twin in twins), default=0)
        rivals = [other for other in stated if other.key not in keys and fit[other.clause] > best]
        if counted and not own.unit and any(source.word_after(twin) == counted for twin in twins):
            rivals = [other for other in rivals if source.word_after(other) == counted]  # "500 staff" says enough.
        elif best or not twins:
            rivals = [
                r for r in rivals if r.unit == own.unit and (r.is_year == own.is_year or fit[r.clause] == len(context))
            ]
        if rivals and (twins or own.key not in headings.keys) and not is_rounded(claim, own, rivals):
            yield _instead(max(rivals, key=lambda rival: fit[rival.clause]).text, own.text)
        # The number is there, but the claim's words are all those of another's clause and not of its own.
        for other in (other for other in stated if twins and own.unit == other.unit != "" and other.key not in keys):
            theirs, home = _keys(source.clauses[other.clause].of_kind("word")), topics[twins[-1].clause]
            if theirs <= keys and theirs - home and home - keys:
                yield _instead(other.text, own.text)


def _topic(source: Wording, number: Token) -> frozenset[str]:
    """The words that a number goes with. In "A earned 5 in May and 7 in June", 7 also has those before 5."""
    clause = source.clauses[number.clause]
    goes_on = clause.content[0].kind == "number" and clause.tokens[0].lower in lexicon.JOINERS
    return clause.keys | _keys(takewhile(lambda token: goes_on and token.kind != "number", source.content))


def is_rounded(claim: Wording, own: Token, stated: list[Token]) -> bool:
    """Whether `own` is marked as rough, as in "about 1.2 million", and a stated number is within a tenth of it."""
    is_rough = any(token == own and before.lower in lexicon.APPROXIMATIONS for before, token in pairwise(claim.tokens))
    values = own.number.readings[:1] if is_rough and own.number else ()
    others = (reading for other in stated if other.number for reading in other.number.readings[:1])
    return any(abs(other - value) <= abs(value) / 10 for value in values for other in others)


def _qualifiers(claim: Wording, source: Wording) -> Iterator[Change]:
    added = {after.key: own for own, after in pairwise([*claim.content, _EDGE]) if own.kind == "qualifier"}
    added = {key: own for key, own in added.items() if own.key not in source.keys}
    for token, following in pairwise(source.content):
        if token.kind == "qualifier" and token.key not in claim.keys and following.key in claim.keys:
            if following.key in added:
                yield _instead(token.text, added[following.key].text)
            elif token.lower in lexicon.LIMITS and not (token.key == "~may" and claim.has("can")):
                yield Change(f"it drops the source's {token.text}", following.kind != "number" or token.text == "≤")
    for own in (own for own in added.values() if own.lower not in lexicon.LIMITS):
        yield Change(f"the source does not say {own.text}", own.lower in lexicon.ABSOLUTES)


def replacements(claim: Wording, source: Wording, known: frozenset[str]) -> Iterator[tuple[list[Token], Change]]:
    """New words that stand between the same neighbours as other words do in the source."""
    own, stated = [_EDGE, *claim.spoken, _EDGE], [_EDGE, *source.spoken, _EDGE]
    kept = [at for at, token in enumerate(own) if not token.is_content or token.key in known]
    for left, right in (gap for gap in pairwise(kept) if 1 < gap[1] - gap[0] <= _LONGEST_REPLACED + 1):
        new = own[left + 1 : right]
        for start in range(1, len(stated) - 1):
            room = stated[start : start + _LONGEST_REPLACED]
            old = list(takewhile(lambda token: token.is_content and token.key not in claim.keys, room))
            if not old or "".join(t.lower for t in old) == "".join(t.lower for t in new):  # "co-operation"
                continue
            before = _agreeing(own[left::-1], stated[start - 1 :: -1])
            after = _agreeing(own[right:], stated[start + len(old) :])
            # At the claim's edge the source may go on, so one side has to do.
            is_placed = (before or not left) and (after or right == len(own) - 1) and len(before + after) > 1
            if is_placed and _keys(before + after):
                yield new, _instead(_said(old), _said(new), not is_rounded(claim, new[0], old))


def _conditions(claim: Wording, source: Wording) -> Iterator[Change]:
    """A condition of the source that the claim leaves out or cuts short, or a frame around what it says."""
    is_story = source.has("was", "were", "had")  # There "when" tells the time.
    for at, (before, token) in enumerate(pairwise([_EDGE, *source.tokens])):
        if token.lower in lexicon.CONDITIONS and not token.is_name:
            condition = [token, *_until(source.tokens[at + 1 :], CONTRASTS | {",", ":"})]
            wanted, is_sure = _keys(condition[1:]), not (is_story and token.lower in ("when", "until"))
            # It bears on what stands just before it, or else on what follows.
            previous = [word for word in _until(source.tokens[:at][::-1], CONTRASTS) if word.is_content]
            bears_on = _keys(previous[:1] or _until(source.tokens[at:], CONTRASTS))
            if not (bears_on | wanted) & claim.keys:
                continue
            is_lacking = 2 * len(wanted - claim.keys) >= len(wanted) > 0
            if claim.has(*lexicon.CONDITIONS) and is_lacking:
                yield Change(f"the source's condition is: {_said(condition)}", is_sure and claim.keys <= source.keys)
            elif not claim.has(*lexicon.CONDITIONS) and (is_sure or wanted - claim.keys):
                yield Change(f"it drops a condition: {_said(condition)}", is_sure and (is_lacking or token.key == "if"))
        elif token.lower in lexicon.RESTRICTIONS and claim.content and before.key == claim.content[-1].key:
            if _keys(rest := _until(source.tokens[at:], lexicon.CLAUSE_STARTS)) - claim.keys:
                yield Change(f"the source goes on: {_said(rest)}", token.lower == "only")
        elif token.lower in lexicon.DOUBTS or (token.lower == "will" and claim.has("is", "are")):
            is_near = at == len(source.tokens) - 1 or _keys(source.tokens[at : at + 4]) & claim.keys
            if is_near and token.key not in (own.key for own in claim.tokens):
                yield Change("the source does not state it as a fact", False)


def _roles(claim: Wording, source: Wording) -> Iterator[Change]:
    """The same words, put together in another way."""
    own = [token for token in claim.content if token.key in source.keys]
    stated = [token for token in source.content if token.key in claim.keys]
    moved = [at for at, (one, other) in enumerate(zip(own, stated, strict=False)) if one.key != other.key]
    turns = _is_passive(claim, source.keys) != _is_passive(source, claim.keys)
    if turns and not moved:
        yield Change("the source may have the roles the other way round", False)
    elif not turns and len(moved) == 2 and {own[at].key for at in moved} == {stated[at].key for at in moved}:
        first, last = (own[at] for at in moved)
        between = claim.tokens[claim.tokens.index(first) + 1 : claim.tokens.index(last)]
        is_listed = not between or all(token.lower in lexicon.JOINERS for token in (between[0], between[-1]))
        ours, theirs = ([t.key for t in w.spoken if t.key not in (first.key, last.key)] for w in (claim, source))
        is_exact = ours == theirs[: len(ours)]
        if first.kind == last.kind and not is_listed and (is_exact or last.is_name or last.number):
            yield Change(f"{first.text} and {last.text} have traded places", is_exact)
    slots = {(left.key, right.key): token.lower for left, token, right in triples(source.tokens)}
    for left, token, right in triples(claim.tokens):
        if {token.lower, other := slots.get((left.key, right.key), "")} in lexicon.CONVERSES:
            yield _instead(other, token.text, False)
    # "A supports X" is not in "A supports Y and B supports X".
    for run in (run for clause in claim.clauses.values() for run in triples(clause.content)):
        left_ones, right_ones = ({c for c in source.clauses.values() if c.keys >= _keys(p)} for p in pairwise(run))
        if left_ones and right_ones and not left_ones & right_ones:
            yield Change("the source has these words in different clauses", False)


def _is_passive(wording: Wording, shared: frozenset[str]) -> bool:
    runs = triples([token for token in wording.tokens if token.is_content or token.lower == "by"])
    agents = (agent for verb, by, agent in runs if by.lower == "by" and {verb.key, agent.key} <= shared)
    return any(agent.kind == "word" and agent.lower != "default" for agent in agents)


def _subject(claim: Wording, source: Wording, headings: Wording) -> Iterator[Change]:
    """What the source says under one identifier is not said of another."""
    own = [token for token in claim.content if "_" in token.text and token.key not in source.keys | headings.keys]
    other = [token for token in headings.content if "_" in token.text and token.key not in claim.keys]
    if own and other:
        yield Change(f"the source says this of {other[-1].text}", len(claim.keys - source.keys) == 1)


def _instead(stated: str, claimed: str, is_certain: bool = True) -> Change:
    return Change(f"the source has {stated} where this has {claimed}", is_certain)


def _until(tokens: list[Token], ends: frozenset[str]) -> list[Token]:
    return list(takewhile(lambda token: token.lower not in ends, tokens))


def _keys(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(token.key for token in tokens if token.is_content)


def _agreeing(own: list[Token], stated: list[Token]) -> list[Token]:
    return [one for one, _ in takewhile(lambda pair: pair[0].key == pair[1].key, zip(own, stated, strict=False))]


def _said(tokens: list[Token]) -> str:
    # The month of a date has the whole date as its text.
    texts = [token.text for token in tokens if token.number or token.kind != "number"] or [tokens[0].text]
    joiner = "" if all(len(text) == 1 and not text.isascii() for text in texts) else " "
    return joiner.join(texts[:_QUOTED_WORDS]) + "…" * (len(texts) > _QUOTED_WORDS)
