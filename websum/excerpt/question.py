"""A question, parsed once: its terms, parts, names and keywords, and the kind of answer that its wording asks for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from websum.text.scripts import is_unspaced
from websum.text.sentences import sentence_spans
from websum.text.stop_words import EXAMPLE_WORDS, REQUEST_WORDS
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

# "every" is a list that was asked for in so many words, and "list" one that the wording only suggests.
AnswerShape = Literal["", "every", "list", "signature", "section"]

MAX_CHARACTERS = 4000  # Only this many characters of a question are read, and as many of its keywords.
MAX_TERMS = 128
MAX_PARTS = 8
MAX_KEYWORDS = 32
_MOST_TERMS_A_KEYWORD = 12
_LONGEST_PHRASE = 3  # Keywords of more words, with no comma between them, are taken as one keyword a word.

# What each kind of term counts for, beside 1 for an ordinary word.
_REQUEST_WEIGHT = 0.3  # A word such as "show" or "details".
_FRAGMENT_WEIGHT = 0.4  # A part of an identifier, or a lone Chinese character.
_LITERAL_WEIGHT = 0.7  # A name with its punctuation, whose words count too.


class Term(NamedTuple):
    """A `word` matches by stem and spelling, a `stem` exactly, `characters` anywhere, a `literal` with punctuation."""

    text: str
    kind: Literal["word", "stem", "characters", "literal"] = "word"


Weights = Mapping[Term, float]


@dataclass(frozen=True)
class Question:
    """What a caller asked. `parse_question` makes one, and each property is worked out on its first use."""

    text: str
    keywords: tuple[str, ...]  # The caller's guesses at the words that the page uses.
    language: str

    @cached_property
    def weights(self) -> Weights:
        """The terms to look for, in the question's order, each with what it counts for."""
        return _weighted_terms(self.text, self.language)

    @cached_property
    def keyword_weights(self) -> tuple[Weights, ...]:
        """The same for each keyword. One of several words also has itself, as a literal."""
        return tuple(_keyword_terms(keyword, self.language) for keyword in self.keywords)

    @cached_property
    def subjects(self) -> tuple[Term, ...]:
        """The terms of which a page must have one to match: not the wording of the request, nor a lone character."""
        least = min(max(self.weights.values(), default=0), _LITERAL_WEIGHT)
        return tuple(term for term, weight in self.weights.items() if weight >= least)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """The things asked for, in the asker's words. A question that asks for one thing is its own only part."""
        return _parts(self.text)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Identifiers, acronyms, proper names, long options and version numbers, as the question spells them."""
        return _names(self.text, self.language)

    @cached_property
    def compared(self) -> tuple[str, ...]:
        """The things compared: "A isolation" and "B isolation" in "compare A and B isolation". There may be none."""
        return tuple(_compared_subjects(self.text))

    @cached_property
    def shape(self) -> AnswerShape:
        return next((shape for shape, wording in _SHAPES if wording.search(self.text)), "")

    @cached_property
    def wants_example(self) -> bool:
        return not EXAMPLE_WORDS.isdisjoint(words(self.text.lower()))

    @cached_property
    def wants_links(self) -> bool:
        """Whether it asks for the addresses of links or images."""
        return bool(_LINKS.search(self.text))

    @cached_property
    def wants_overview(self) -> bool:
        """Whether it is like "summarize this page", whose words say nothing about where to look."""
        rest, mentions = _THE_PAGE_ITSELF.subn(" ", self.text)
        return bool(mentions) and set(terms(rest)) <= set(terms(_ASKING))


def parse_question(text: str, keywords: str = "", language: str = "") -> Question:
    """Parse a question and its keywords, which have commas between them.

    `language` is the page's, and decides where the question's words do not.
    """
    return _parse(text[:MAX_CHARACTERS].strip(), keywords[:MAX_CHARACTERS], language)


@lru_cache(maxsize=128)
def _parse(text: str, keywords: str, page_language: str) -> Question:
    language = guess_language(_words_of(text), page_language)
    return Question(text, tuple(each for each in _split_keywords(keywords) if _keyword_terms(each, language)), language)


# Terms and keywords

_BETWEEN_KEYWORDS = re.compile(r"[,;\n，、；]")
_SYMBOLS = re.compile(r"[!-/:-@\[-^`{-~]")
_PROSE = re.compile(r"[^\W\d]+(?:['/-][^\W\d]+)*|[-/&]")


def needed_terms(keyword: Weights) -> list[Term]:
    """The terms that a text must have to have the keyword: its words, but not their parts or their order."""
    most = max(keyword.values())
    return [term for term, weight in keyword.items() if weight == most]


def _words_of(text: str) -> list[str]:
    """A sentence all in capitals is lowered, since capitals would mark each of its words as a name."""
    return words(text.lower() if text.isupper() and " " in text else text)


def _weighted_terms(text: str, language: str) -> dict[Term, float]:
    """Return the terms that a text is searched by, with their weights. Words with one stem are one term."""
    weights: dict[Term, float] = {}
    spelling: dict[str, str] = {}  # The first word that had each stem.

    def add(term: Term, weight: float) -> None:
        if term.kind == "word":
            term = Term(spelling.setdefault(stem(term.text, language), term.text))
        if fold(term.text) and (term in weights or len(weights) < MAX_TERMS):
            weights[term] = max(weights.get(term, 0), weight)

    found, literals = _words_of(text), _literals(text)
    for word in [word for word in found if not is_stop_word(word, language)] or ([] if literals else found):
        if is_unspaced(word):
            for group in character_groups(word) or [fold(word)]:
                add(Term(group, "characters"), 1 if len(group) > 1 else _FRAGMENT_WEIGHT)
            continue
        add(Term(word), _REQUEST_WEIGHT if word.lower() in REQUEST_WORDS else 1)
        for part in identifier_parts(word):
            if len(part) > 1 and not is_stop_word(part.lower(), language):
                add(Term(part), _FRAGMENT_WEIGHT)
    for literal in literals:
        add(Term(literal, "literal"), _LITERAL_WEIGHT)
    return weights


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


def _split_keywords(text: str) -> tuple[str, ...]:
    pieces = [piece for piece in map(str.strip, _BETWEEN_KEYWORDS.split(text)) if piece]
    if len(pieces) == 1 and len(pieces[0].split()) > _LONGEST_PHRASE:
        pieces = pieces[0].split()
    return tuple({piece.lower(): piece for piece in pieces}.values())[:MAX_KEYWORDS]


def _keyword_terms(keyword: str, language: str) -> dict[Term, float]:
    weights = dict(islice(_weighted_terms(keyword, language).items(), _MOST_TERMS_A_KEYWORD))
    phrase = keyword.strip("`\"'").lower()
    if 1 < len(phrase.split()) <= _MOST_TERMS_A_KEYWORD and phrase.isascii():
        weights[Term(phrase, "literal")] = _LITERAL_WEIGHT
    return weights


# Parts

_JOINT = re.compile(
    r"""[;；\n] | (?<=[?？؟])\s | ,?[ ](?:and[ ]also|as[ ]well[ ]as|and|plus|und|sowie|et|y|ve|и|और)[ ] | ,[ ]
    | 、 | 以及 | ，""",
    re.VERBOSE,
)
_PAIRING = re.compile(r"\b(?:between|both|zwischen|entre|между)\b", re.IGNORECASE)


def _parts(question: str) -> tuple[str, ...]:
    """Split a question at its sentences and at joints such as "and", but not inside brackets or quotes."""
    pieces: list[tuple[int, int]] = []
    for start, end in sentence_spans(question):
        for joint in _JOINT.finditer(question, start, end):
            before = question[start : joint.start()]
            is_pair = _PAIRING.search(before) and joint[0][0] == " " and not _JOINT.search(before)
            if not is_pair and before.count("(") <= before.count(")") and before.count('"') % 2 == 0:
                pieces.append((start, joint.start()))
                start = joint.end()
        pieces.append((start, end))
    parts = pieces[:1]
    for start, end in pieces[1:]:
        # A piece with no subject of its own, such as "and why?", belongs to its neighbour.
        if len(parts) < MAX_PARTS and _has_subject(question[start:end]) and _has_subject(question[slice(*parts[-1])]):
            parts.append((start, end))
        else:
            parts[-1] = (parts[-1][0], end)
    return tuple(dict.fromkeys(question[start:end].strip() for start, end in parts))


def _has_subject(text: str) -> bool:
    return bool(terms(" ".join(word for word in words(text) if word.lower() not in REQUEST_WORDS)))


# Names

_URL = re.compile(r"\S*://\S*")
_OPTION_OR_VERSION = re.compile(r"(?<![\w-])--[A-Za-z][\w-]{1,60}|(?<![\w.])v?\d+(?:\.\d+){2,3}(?!\.?\w)")
_IN_CODE = re.compile(r"`([^`\s]{1,80})`|\b\w{1,60}\.([A-Za-z]\w{3,60})|\b(\w{2,60})\(")
_CAPITALISES_NOUNS = ("de",)
_SHORTEST_TITLE = 4  # If this many words all have a capital, as in a title, capitals mark nothing.


def plain_words(question: str) -> list[str]:
    """The words of a question that are no part of a URL, a long option or a version number."""
    return words(_OPTION_OR_VERSION.sub(" ", _URL.sub(" ", question)))


def _names(question: str, language: str) -> tuple[str, ...]:
    """Return the words that are names: options, versions, identifiers, and words whose capital marks them."""
    question = _URL.sub(" ", question)
    names, question = _OPTION_OR_VERSION.findall(question), _OPTION_OR_VERSION.sub(" it ", question)
    in_code = {word for found in _IN_CODE.finditer(question) for word in words(found[found.lastindex or 0])}
    for start, end in sentence_spans(question):
        found = words(question[start:end])
        plain = [word for word in found if word.isalpha() and not is_stop_word(word.lower(), language)]
        capitals_count = len(plain) < _SHORTEST_TITLE or any(map(str.islower, plain))
        for place, word in enumerate(found):
            is_proper = place and word[0].isupper() and language not in _CAPITALISES_NOUNS
            is_identifier = identifier_parts(word) and not word[0].isdigit()
            is_name = is_identifier or word in in_code or (capitals_count and (is_proper or word.isupper()))
            is_ordinary = word.lower() in REQUEST_WORDS or is_stop_word(word.lower(), language)
            if is_name and not is_ordinary and len(word) > 1 and not word.isdigit() and not is_unspaced(word):
                names.append(word)
    return tuple(dict.fromkeys(names))


# The kind of answer

_LISTED = (
    "(?:option|parameter|param|argument|arg|attribute|field|method|value|flag|type|code|variable|format|mode|key|"
    "setting|command|subcommand|operator|event|error|exception|step|constant|function|level|member|endpoint|header|"
    "keyword|column|kind|action|directive|hook|state|requirement|ingredient|propert(?:y|ie))"
)
_FEW_WORDS = r"(?:\S+\ ){0,3}?"
_CLAUSE_START = r"(?:^|[.?!;:,]\s|\b(?:and|please|you)\ )"
# The first wording that a question has decides.
_WORDINGS: tuple[tuple[AnswerShape, str], ...] = (
    (
        "section",
        r"""\b(?:all|full|complete|whole|entire)\ (?:the\ )?
        (?:details|documentation|docs|description|entry|text)\b""",
    ),
    (
        "every",
        rf"""{_CLAUSE_START} (?:list|enumerate) \ (?:all|every|each|the|its|their|of|out|{_FEW_WORDS}\w+s)\b
        | (?:^|\b(?:are|give|show|get|extract|name|return|find|me|with|including)\ ) (?:all|every)\b
            (?!\ (?:the\ )?(?:details|info))
        | \b(?:full|complete|whole|entire)\ (?:list|table|set)\b
        | \b(?:alle|aufzählen|tous\ les|toutes\ les|todos\ los|todas\ las|перечисли\w*)\b
        | 列出 | 所有 | 一覧 | すべての""",
    ),
    ("signature", r"\b(?:signatures?|synopsis|prototype\ of|syntax|constructor)\b"),
    (
        "list",
        rf"""\b(?:what|which)\ (?:are\ )?{_FEW_WORDS}{_LISTED}s\b | \b{_LISTED}s\ (?:of|for)\b
        | \b(?:available|supported|possible|allowed|valid|accepted)\ {_FEW_WORDS}{_LISTED}s\b | \b{_LISTED}s\W*$
        | \bwhich\ (?:\w+\ )?\w+s\ (?:are|were|have|had)\b""",
    ),
    # Such a word may only say where a list or a signature is, so it counts last.
    ("section", r"\b(?:section|chapter|appendix|everything\ (?:about|on))\b"),
)
_SHAPES = [(shape, re.compile(wording, re.IGNORECASE | re.VERBOSE)) for shape, wording in _WORDINGS]
_LINKS = re.compile(
    r"""\b(?: links? | hyperlinks? | urls? | hrefs? | enlaces? | liens? | ссылк\w+ )\b(?!\ (?:syntax|format|scheme))
    | \b(?:image|picture|photo|diagram|figure)s?\ (?:address|src|source) | 链接 | リンク
    | \baddress(?:es)?\ of\ (?:\w+\ ){0,3}(?:image|picture|photo|diagram|figure)""",
    re.IGNORECASE | re.VERBOSE,
)
_THE_PAGE_ITSELF = re.compile(
    r"""\b(?: summar(?:y|i[sz]e) | overview | tl;?dr | everything | outline | table\ of\ contents
    | (?:this|the|full|entire|whole)\ (?:web\ ?)?(?:page|site|article|document|paper|post|pdf|file|url)
    | (?:main|key)\ (?:points?|ideas?|topics?|takeaways?|findings|content)
    | (?:page|full|entire|whole|all)\ (?:the\ )?(?:contents?|text) )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKING = (
    "brief briefly concise content contents describe details explain extract fetch get give information list please "
    "provide read return say short show tell"
)


# Comparisons

_COMPARES = re.compile(
    r"\b(?:(?<!\bto )(?<!\bI )compar(?:e[sd]?|ing|isons?)(?: of)?|contrast"
    r"|(?:differences?|trade-?offs?)(?=.* between )|differs?"
    r"|(?<= )vs\.?(?= )(?! code)|versus|(?:\w+er|more \w+|less \w+) than)(?!\w)",
    re.IGNORECASE,
)
_ASKS = re.compile(r"^(?:(?:what(?:['’]s)?|which|why|how|is|are|do|does|the|please|main|key)\b\s*)+", re.IGNORECASE)
_BETWEEN = re.compile(r",? (?:and|or|&|vs\.?|versus) |, |\0", re.IGNORECASE)
_PREPOSITION = re.compile(r"(?:^| )(?:in terms of|between|in|of|for|on|at|regarding|when)\b|: ", re.IGNORECASE)
_MOST_SUBJECTS = 5
_LONGEST_SUBJECT = 5  # A thing that is compared has at most this many words.
_LONGEST_COMPARISON = 400  # A question with more characters is not searched for a comparison.


def _compared_subjects(question: str) -> list[str]:
    """Return the things that a question compares, or nothing if it is no comparison."""
    question = " ".join(question.split()).rstrip("?.!")
    if len(question) > _LONGEST_COMPARISON or not (found := _COMPARES.search(question)):
        return []
    before, after = _ASKS.sub("", question[: found.start()]).strip(), question[found.end() :].strip()
    wording, shared = found[0].lower(), []
    if wording.endswith(" than"):
        is_asked = re.match(r"(?:why |when )?(?:is|are) ", question, re.IGNORECASE)
        if not is_asked or wording.startswith(("rather", "other")) or after[:1].isdigit():
            return []
        shared.append(found[0][: -len(" than")])
    if stands_between := re.match(r"(?:to|with|from|against) ", after, re.IGNORECASE):
        after = after[stands_between.end() :]
    if stands_between or wording.endswith((" than", "vs", "vs.", "versus")):
        listed = f"{before}\0{after}"
    else:
        listed = f"{before} {after}".strip()
        if not _BETWEEN.search(listed):
            listed = re.sub(r" (?:to|with|against) ", "\0", listed, count=1)
    subjects = [piece.strip() for piece in _BETWEEN.split(listed, _MOST_SUBJECTS - 1) if piece.strip()]
    subjects, rest = _up_to_the_aspect(subjects)
    if len(subjects) < 2:
        return []
    *opening, subjects[0] = _PREPOSITION.split(subjects[0])
    aspect = " ".join([*opening, *shared, rest]).split()
    if not all(0 < len(subject.split()) <= _LONGEST_SUBJECT for subject in subjects):
        return []
    return [" ".join([subject.strip(), *aspect]) for subject in subjects]


def _up_to_the_aspect(pieces: list[str]) -> tuple[list[str], str]:
    """The subjects, and the words after the last of them, which say in what they are compared."""
    for number, piece in enumerate(pieces[1:], 1):
        words, earlier = piece.split(), _PREPOSITION.split(pieces[number - 1])[-1].split()
        if preposition := _PREPOSITION.search(piece, 1):
            length = len(piece[: preposition.start()].split())
        elif all(map(_is_capitalised_or_code, earlier)) and _is_capitalised_or_code(words[0]):
            length = next((at for at, word in enumerate(words) if not _is_capitalised_or_code(word)), len(words))
        else:
            length = max(len(earlier), 1) if number == len(pieces) - 1 else len(words)
        if length < len(words):
            rest = " ".join([*words[length:], *pieces[number + 1 :]])
            return [*pieces[:number], " ".join(words[:length]).rstrip(":")], _PREPOSITION.sub(" ", rest, count=1)
    return pieces, ""


def _is_capitalised_or_code(word: str) -> bool:
    return not (word.isalpha() and word.islower())
