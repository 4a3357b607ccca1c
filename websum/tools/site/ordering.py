"""Ordering a site's pages by how likely each is to answer, from what its indexes and links say about them.

A page scores for its one best entry, and for having the question's words anywhere in its entries or its text.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote

import snowballstemmer

from websum.excerpt.question import Term, Weights, parse_question
from websum.excerpt.rank.index import TextIndex, relatives, saturate, specificity
from websum.runtime.deadline import checkpoint
from websum.text.words import stem
from websum.tools.site.formats import IndexEntry, IndexFile, IndexKind, as_list

# What a word counts for, beside 1 for a word of the question. Doubling or halving any of these changes little.
_KEYWORD = 1.1
_RELATED_WORD = 0.3  # Of like meaning to a word of the question. They stand in for keywords when none are given.
# What a place counts for, beside 1 for an entry's name.
_IN_ABOUT = 0.8
_IN_URL = 0.8
_ANYWHERE_IN_PAGE = 0.7
_NAME_IN_PAGE = 2.0  # Times that, for a name from code in the question, which says more than the words that make it up.
_IN_ENTRY_AND_URL = 0.3  # A word that the URL has already says little more in an entry.
# An entry whose whole name is sought scores so many times its words again.
_ASKED_NAME = 2.0  # A name from code in the question.
_GUESSED_NAME = 1.5  # One in the keywords.
_OWNER_NAME = 1.2  # `Vec`, for `Vec::push`.
_WHOLE_KEYWORD = 1.0
_PLAIN_WORD = 0.5
_END_OF_NAME = 0.8  # Of that, if only the end of the entry's name is sought.
_MOST_NAMES_COMPARED = 5000  # Those of the best entries.
_CHARACTERS_A_WORD = 12  # Roughly, for each different word of a text.
_SMALLEST_SITE = 20  # Pages. On a smaller site, a word would seem common by chance.
_IDENTIFIER = re.compile(
    r"`([^`]+)`|(?<![\w.-])(--\w[\w-]*|\w+(?=\(\))|\w*(?:[a-z][A-Z]|_|\w\w(?:\.|::)[^\W\d]\w)[\w.:]*)"
)
_BETWEEN_URL_WORDS = re.compile(r"\.(?:html?|php|aspx?|mdx?|rst)\b|\bindex\.|[/+=&?.-]")


class LikelyPage(NamedTuple):
    """A page with its score for some clues."""

    entry: IndexEntry  # The page's best.
    score: float
    is_named: bool = False  # The entry has the very name that is sought, so the page defines it.


@dataclass(frozen=True, eq=False)
class IndexClues:
    """What to look for in the indexes: weighted words, and whole names."""

    weights: dict[Term, float]
    names: dict[str, float]  # An entry with one of these very names scores so many times its words again.
    language: str


def clues_for(question: str, keywords: str = "") -> IndexClues:
    """Weigh the words of a question and its keywords, and gather the names among them."""
    asked = parse_question(question, keywords)
    weights: defaultdict[Term, float] = defaultdict(float)
    spelling: dict[str, Term] = {}

    def add(terms: Weights, share: float) -> None:
        for term, weight in terms.items():
            if len(term.text) == 1 and term.kind == "word" and len(asked.weights) > 1:  # It names a type parameter.
                continue
            root = stem(term.text, asked.language)
            same = spelling.setdefault(root, term) if term.kind == "word" else term
            weights[same] += share * weight * specificity(root)

    add(asked.weights, 1)
    for keyword in asked.keyword_weights:
        add(keyword, _KEYWORD / math.sqrt(sum(keyword.values())))
    for term in asked.weights if asked.language == "en" and not keywords else ():
        for other, likeness in relatives(stem(term.text)).items():
            if other not in spelling:
                weights[Term(other, "stem")] = _RELATED_WORD * likeness * weights[spelling.get(stem(term.text), term)]

    plain_words = {_bare(term.text) for term in asked.weights}
    names = dict.fromkeys(plain_words, _PLAIN_WORD)
    names |= {_bare(keyword): _WHOLE_KEYWORD for keyword in asked.keywords}
    owners = (name.split(".")[-2] for name in identifiers(f"{question} {keywords}") if "." in name)
    names |= dict.fromkeys(owners, _OWNER_NAME)
    names |= dict.fromkeys(identifiers(keywords), _GUESSED_NAME)
    names |= dict.fromkeys([_bare(question), *identifiers(question)], _ASKED_NAME)
    return IndexClues({term: weight for term, weight in weights.items() if weight}, names, asked.language)


def identifiers(text: str) -> list[str]:
    """The words that can only be names from code, such as `os.path.join`, `--dry-run` and `getEnv`."""
    return [_bare(quoted or plain) for quoted, plain in _IDENTIFIER.findall(text)]


def _bare(name: str) -> str:
    return name.strip("`\"' ").rstrip("?.,:").removesuffix("()").replace("::", ".").casefold()


def url_words(url: str) -> str:
    """The words in a URL's path and query."""
    return _BETWEEN_URL_WORDS.sub(" ", unquote("".join(url.split("/", 3)[3:])))


@dataclass
class TermMatches:
    """How strongly the entries and pages of one file have one term, from 0 to about 1."""

    entries: dict[int, float] = field(default_factory=dict)
    urls: dict[str, float] = field(default_factory=dict)
    pages: dict[str, float] = field(default_factory=dict)  # Anywhere: in an entry, in the URL or in the text.


class SearchableIndex:
    """An index file with its words laid out for looking up. It is kept for the next question."""

    def __init__(self, kind: IndexKind, url: str, file: IndexFile) -> None:
        self.kind, self.url, self.file = kind, url, file
        entries = file.entries
        self._names = TextIndex((entry.name for entry in entries), has_links=False)
        self._abouts = TextIndex((entry.about for entry in entries), has_links=False)
        # How much is known of each page. The more, the likelier it is to have a word by chance.
        self.sizes: Counter[str] = Counter()
        for entry in entries:
            self.sizes[entry.page] += 1 + (len(entry.name) + len(entry.about)) // _CHARACTERS_A_WORD
        for number, stems in file.stems_by_page.items():
            self.sizes[entries[number].page] = max(stems, 1)
        self._pages = list(self.sizes)
        self._urls = TextIndex(map(url_words, self._pages), has_links=False)

    @property
    def only_points_away(self) -> bool:
        """Whether it is a mere list. A long reference that links to its own entries is a page worth reading."""
        return self.sizes[self.url] < self.sizes.total() / 5

    @property
    def memory(self) -> int:
        """Roughly, in bytes."""
        postings = self.file.stems_by_page.total()
        return 2 * (self._names.memory + self._abouts.memory) + 300 * len(self.file.entries) + 30 * postings

    def has(self, term: Term, language: str) -> bool:
        if not self.file.pages_by_stem.keys().isdisjoint(_sphinx_spellings(term, language)):
            return True
        return any(index.has(term, language) for index in (self._names, self._abouts, self._urls))

    def has_name(self, name: str) -> bool:
        literal = Term(name, "literal")
        if not self.file.pages_by_stem.keys().isdisjoint(_sphinx_spellings(literal, "en")):
            return True
        return any(index.count([literal], "en")[literal] for index in (self._names, self._abouts))

    def matches(self, term: Term, language: str) -> TermMatches:
        found, entries = TermMatches(), self.file.entries
        for texts, worth in ((self._abouts, _IN_ABOUT), (self._names, 1)):
            usual_length = max(texts.total_length / max(len(entries), 1), 2 * _CHARACTERS_A_WORD)
            for number, uses in texts.count([term], language)[term].items() if entries else ():
                counted = min(uses, 1) if texts is self._names else uses  # A name gains nothing by saying it twice.
                strength = worth * saturate(counted / (0.6 + 0.4 * texts.lengths[number] / usual_length))
                found.entries[number] = max(strength, found.entries.get(number, 0))
                found.pages[entries[number].page] = max(found.pages.get(entries[number].page, 0), min(uses, 1))
        in_urls = self._urls.count([term], language)[term] if entries else {}
        found.urls = {self._pages[number]: _IN_URL * min(uses, 1) for number, uses in in_urls.items()}
        found.pages |= dict.fromkeys(found.urls, 1)
        for spelling in _sphinx_spellings(term, language) if self.file.pages_by_stem else ():
            found.pages |= {entries[number].page: 1 for number in as_list(self.file.pages_by_stem.get(spelling, []))}
        return found


@lru_cache(maxsize=256)
def _sphinx_spellings(term: Term, language: str) -> set[str]:
    """Sphinx files an English word under Porter's stem or, in newer releases, under Snowball's. Underscores stay."""
    word = term.text.lower()
    stems = {snowballstemmer.stemmer(name).stemWord(word) for name in ("porter", "english")}
    return {word, *stems, word if "_" in word else stem(word, language)}


class PageOrder:
    """Scores pages by all the indexes that one call has read."""

    def __init__(self) -> None:
        self.indexes: list[SearchableIndex] = []
        self._matches = cache(SearchableIndex.matches)  # A search asks again after each index and page that it reads.

    def has(self, word: str, language: str = "en") -> bool:
        """Whether any index has a word in some form. One that is only like it is not it."""
        return any(index.has(Term(word), language) for index in self.indexes)

    def has_name(self, name: str) -> bool:
        """Whether any index has a name from code, spelt just so."""
        return any(index.has_name(name) for index in self.indexes)

    def best_first(self, clues: IndexClues) -> list[LikelyPage]:
        """Every page that matches at all, on the site or not."""
        indexes, sizes = tuple(self.indexes), Counter[str]()
        for index in indexes:
            sizes |= index.sizes
        usual_size = sizes.total() / max(len(sizes), 1)
        anywhere: defaultdict[str, float] = defaultdict(float)
        in_url: defaultdict[str, float] = defaultdict(float)
        in_entry: defaultdict[tuple[SearchableIndex, int], float] = defaultdict(float)
        for term, weight in clues.weights.items():
            checkpoint()
            matches = [self._matches(index, term, clues.language) for index in indexes]
            pages = dict(sorted(chain.from_iterable(found.pages.items() for found in matches), key=itemgetter(1)))
            urls = {page: strength for found in matches for page, strength in found.urls.items()}
            share = (len(pages) + 0.5) / (len(sizes) + _SMALLEST_SITE)
            rarity = -math.log(share)
            in_page = weight * (_NAME_IN_PAGE if clues.names.get(_bare(term.text), 0) >= _ASKED_NAME else 1)
            for page, strength in pages.items():
                # A long page has many words by chance, so having this one says less of it.
                by_chance = 1 - (1 - share) ** (0.5 + 0.5 * sizes[page] / usual_size)
                anywhere[page] -= in_page * strength * math.log(by_chance)
            for page, strength in urls.items():
                in_url[page] += weight * rarity * strength
            for index, found in zip(indexes, matches, strict=True):
                for number, strength in found.entries.items():
                    beyond_url = max(
                        strength - urls.get(index.file.entries[number].page, 0), _IN_ENTRY_AND_URL * strength
                    )
                    in_entry[index, number] += weight * rarity * beyond_url

        best = {page: LikelyPage(IndexEntry(page), 0) for page in anywhere}
        for place, ((index, number), score) in enumerate(sorted(in_entry.items(), key=lambda scored: -scored[1])):
            entry = index.file.entries[number]
            named = _name_weight(entry.name, clues.names) if place < _MOST_NAMES_COMPARED else 0
            score += named * (score + in_url[entry.page])
            if score > best[entry.page].score:
                best[entry.page] = LikelyPage(entry, score, named > _WHOLE_KEYWORD)
        likely = (
            page._replace(score=page.score + in_url[url] + _ANYWHERE_IN_PAGE * anywhere[url])
            for url, page in best.items()
        )
        return sorted(likely, key=lambda page: -page.score)


def _name_weight(name: str, sought: dict[str, float]) -> float:
    """`os.path.join` also goes by `path.join` and `join`, and "work_mem configuration parameter" by `work_mem`."""
    whole = _bare(name)
    head = _bare(re.split(r"[ (]", whole, maxsplit=1)[0])
    is_code = head == whole or "(" in name or bool(identifiers(name.partition(" ")[0]))
    ends = [head.split(".", dots)[-1] for dots in range(head.count(".") + 1)] if is_code else []
    return max([sought.get(whole, 0), *(_END_OF_NAME * sought.get(end, 0) for end in ends)])
