"""A question as weighted terms, and as the parts that each want an answer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from websum.text.scripts import is_unspaced
from websum.text.sentences import sentence_spans
from websum.text.stop_words import EXAMPLE_WORDS, LINK_WORDS, REQUEST_WORDS
from websum.text.words import (
    character_groups,
    fold,
    guess_language,
    identifier_parts,
    is_stop_word,
    stem,
    terms,
    words,
)

MAX_CHARACTERS, MAX_TERMS, MAX_PARTS = 4000, 128, 8
MAX_KEYWORDS, _MOST_TERMS_A_KEYWORD = 32, 12
_REQUEST_WEIGHT = 0.3
_IDENTIFIER_PART_WEIGHT = 0.4
_CHARACTER_WEIGHT = 0.4
_LITERAL_WEIGHT = 0.7

_JOINT = re.compile(
    r"""[;；\n] | (?<=[?？؟])\s | ,?[ ](?:and[ ]also|as[ ]well[ ]as|and|plus|und|sowie|et|y|ve|и|और)[ ] | ,[ ]
    | 、 | 以及 | ，""",
    re.VERBOSE,
)
_BETWEEN_KEYWORDS = re.compile(r"[,;\n，、；]")
_LONGEST_PHRASE = 3
_PAIRING = re.compile(r"\b(?:between|both|zwischen|entre|между)\b", re.IGNORECASE)
_SYMBOLS = re.compile(r"[!-/:-@\[-^`{-~]")
_PROSE = re.compile(r"[^\W\d]+(?:['/-][^\W\d]+)*|[-/&]")


class Term(NamedTuple):
    """A `word` matches by stem and spelling, a `stem` exactly, `characters` anywhere, a `literal` with punctuation."""

    text: str
    kind: Literal["word", "stem", "characters", "literal"] = "word"


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    language: str
    weights: dict[Term, float]
    compounds: dict[Term, list[Term]]  # For "log normal", each word has the stem of "lognormal".
    wants_example: bool
    wants_links: bool

    @property
    def subjects(self) -> list[Term]:
        """The terms of which a page must have one to match: not the wording of the request, nor a lone character."""
        least = min(max(self.weights.values(), default=0), _LITERAL_WEIGHT)
        return [term for term, weight in self.weights.items() if weight >= least]


def read_question(text: str, page_language: str = "") -> Question:
    text = text[:MAX_CHARACTERS]
    found = words(text.lower() if text.isupper() and " " in text.strip() else text)
    language = guess_language(found, page_language)
    weights: dict[Term, float] = {}
    spelling: dict[str, str] = {}

    def add(term: Term, weight: float) -> None:
        if term.kind == "word":
            term = Term(spelling.setdefault(stem(term.text, language), term.text))
        if fold(term.text) and (term in weights or len(weights) < MAX_TERMS):
            weights[term] = max(weights.get(term, 0), weight)

    literals = _literals(text)
    for word in [word for word in found if not is_stop_word(word, language)] or ([] if literals else found):
        if is_unspaced(word):
            for group in character_groups(word) or [fold(word)]:
                add(Term(group, "characters"), 1 if len(group) > 1 else _CHARACTER_WEIGHT)
            continue
        add(Term(word), _REQUEST_WEIGHT if word.lower() in REQUEST_WORDS else 1)
        for part in identifier_parts(word):
            if len(part) > 1 and not is_stop_word(part.lower(), language):
                add(Term(part), _IDENTIFIER_PART_WEIGHT)
    for literal in literals:
        add(Term(literal, "literal"), _LITERAL_WEIGHT)
    lowered = {word.lower() for word in found}
    compounds: dict[Term, list[Term]] = {}
    for pair in pairwise(found[:MAX_TERMS]):
        for term in weights.keys() & map(Term, pair) if "".join(pair).isascii() else ():
            compounds.setdefault(term, []).append(Term(stem("".join(pair)), "stem"))
    return Question(text, language, weights, compounds, bool(lowered & EXAMPLE_WORDS), bool(lowered & LINK_WORDS))


def split_keywords(text: str) -> list[str]:
    pieces = [piece for piece in map(str.strip, _BETWEEN_KEYWORDS.split(text[:MAX_CHARACTERS])) if piece]
    if len(pieces) == 1 and len(pieces[0].split()) > _LONGEST_PHRASE:  # The commas were left out.
        pieces = pieces[0].split()
    return list({piece.lower(): piece for piece in pieces}.values())[:MAX_KEYWORDS]


def read_keywords(text: str, language: str) -> list[dict[Term, float]]:
    """The weighted terms of each keyword. One of several words also has itself, as a literal."""
    keywords = []
    for piece in split_keywords(text):
        weights = dict(islice(read_question(piece, language).weights.items(), _MOST_TERMS_A_KEYWORD))
        phrase = piece.strip("`\"'").lower()
        if 1 < len(phrase.split()) <= _MOST_TERMS_A_KEYWORD and phrase.isascii():
            weights[Term(phrase, "literal")] = _LITERAL_WEIGHT
        keywords += [weights] if weights else []
    return keywords


def needed_terms(keyword: Mapping[Term, float]) -> list[Term]:
    """Those that a text must have to have the keyword: its words, but not their parts or their order."""
    most = max(keyword.values())
    return [term for term, weight in keyword.items() if weight == most]


def _literals(text: str) -> list[str]:
    """Pieces whose punctuation is part of the name: `os.path`, `--force`, `C++`, `??`."""
    literals = []
    for piece in text.lower().split():
        bare = piece.strip("`\"'")
        if any(character.isalnum() for character in piece):
            bare = piece.lstrip("`\"'(").rstrip("`\"'().,;:?!")
        if bare.isascii() and _SYMBOLS.search(bare) and not _PROSE.fullmatch(bare) and bare not in "?.,:":
            literals.append(bare)
    return literals


def question_parts(question: str) -> list[str]:
    """The things asked for, in the asker's words. A question that asks for one thing is its own only part."""
    question = question[:MAX_CHARACTERS].strip()
    pieces: list[tuple[int, int]] = []
    for start, end in sentence_spans(question):
        for joint in _JOINT.finditer(question, start, end):
            before = question[start : joint.start()]
            is_pair = _PAIRING.search(before) and joint[0][0] == " " and not _JOINT.search(before)
            if not is_pair and before.count("(") <= before.count(")") and before.count('"') % 2 == 0:
                pieces.append((start, joint.start()))
                start = joint.end()
        pieces.append((start, end))
    parts: list[tuple[int, int]] = []
    for start, end in pieces:
        # A piece with no subject of its own, such as "and why?", belongs to its neighbour.
        if (parts and (len(parts) == MAX_PARTS or not _has_subject(question[start:end]))) or (
            parts and not _has_subject(question[slice(*parts[-1])])
        ):
            parts[-1] = (parts[-1][0], end)
        else:
            parts.append((start, end))
    return list(dict.fromkeys(question[start:end].strip() for start, end in parts))


def _has_subject(text: str) -> bool:
    return bool(terms(" ".join(word for word in words(text) if word.lower() not in REQUEST_WORDS)))
