"""What a site's indexes and links say about each page, as features for the model that orders the pages.

`training/site.py` writes the weights of that model, and of the one that judges a page once it has been read.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import snowballstemmer

from websum.excerpt.question import Term, Weights, parse_question
from websum.excerpt.rank.index import TextIndex, relatives, saturate, specificity
from websum.excerpt.rank.model import Columns, LinearModel, read_weights
from websum.runtime.deadline import checkpoint
from websum.text.words import stem
from websum.tools.site.formats import IndexEntry, IndexFile, IndexKind, as_list

_KEYWORD = 1.1  # A keyword weighs this much, where a word of the question weighs 1.
_IN_ABOUT = 0.8  # A word in the text around an entry weighs this much, where one in its name weighs 1.
_NAME_FROM_CODE = 3.0  # A name from code in the question says so many times more than a word.
# These weights count when an entry's whole name is one that is sought.
_ASKED_NAME = 2.0  # The question has it as a name from code.
_GUESSED_NAME = 1.5  # The keywords have it as a name from code.
_OWNER_NAME = 1.2  # It owns such a name, as `Vec` owns `Vec::push`.
_WHOLE_KEYWORD = 1.0
_PLAIN_WORD = 0.5
_END_OF_NAME = 0.8  # An entry gets this share of the weight if only the end of its name is sought.
_RIVAL = 0.03  # A page comes close to the likeliest if it has this share of its prior.
_MOST_RELATIVES = 8  # So many words of like meaning are looked for with each word of the question.
_MOST_NAMES_COMPARED = 2000  # Only this many of the best entries have their names compared.
_CHARACTERS_A_WORD = 12  # A text has roughly this many characters for each different word.
_SMALLEST_SITE = 20  # This many pages are added to every site, or a word would seem common on a small one by chance.
_IDENTIFIER = re.compile(
    r"`([^`]+)`|(?<![\w.-])(--\w[\w-]*|\w+(?=\(\))|\w*(?:[a-z][A-Z]|_|\w\w(?:\.|::)[^\W\d]\w)[\w.:]*)"
)
_ASKS_ABOUT_CHANGE = re.compile(
    r"\b(?:version|releas|chang|deprecat|upgrad|migrat|since|remov|renam|added|introduc|no longer|new in|\d+\.\d)", re.I
)
_BETWEEN_URL_WORDS = re.compile(r"\.(?:html?|php|aspx?|mdx?|rst)\b|\bindex\.|[/+=&?.-]")


class SiteModel(NamedTuple):
    """The site search's two models, whose weights `training/site.py` writes."""

    unread: LinearModel  # This model tells which page answers, from what the indexes say.
    read: LinearModel  # This one tells whether a page answers, from that and from its text.


@cache
def site_model() -> SiteModel:
    weights = read_weights("websum.tools.site")
    return SiteModel(*(LinearModel(weights[name]) for name in SiteModel._fields))


class LikelyPage(NamedTuple):
    """A page that some clues point to."""

    entry: IndexEntry  # This is the page's best entry.
    prior: float = 0  # The probability that it is the one, before it is read.
    is_named: bool = False  # The entry has the very name that is sought, so the page defines it.


def rivals(likely: Sequence[LikelyPage]) -> list[LikelyPage]:
    """The first page, and those that come close to it. The others have only some common word of the question."""
    return [page for page in likely if page.prior >= _RIVAL * likely[0].prior]


@dataclass(frozen=True, eq=False)
class IndexClues:
    """What to look for in the indexes: weighted words, and whole names."""

    weights: dict[Term, float]
    names: dict[str, float]  # An entry that has one of these very names gains its weight.
    related: dict[Term, dict[Term, float]]  # Each word of the question has stems of like meaning, with their likeness.
    language: str
    is_about_change: bool  # Release notes may answer.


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

    from_code = identifiers(question)
    add({term: w * _NAME_FROM_CODE if _bare(term.text) in from_code else w for term, w in asked.weights.items()}, 1)
    for keyword in asked.keyword_weights:
        add(keyword, _KEYWORD / math.sqrt(sum(keyword.values())))
    related = {}
    for root in (stem(term.text) for term in asked.weights if term.kind == "word" and asked.language == "en"):
        if root in spelling:
            others = [(Term(other, "stem"), like) for other, like in relatives(root).items() if other not in spelling]
            related[spelling[root]] = dict(others[:_MOST_RELATIVES])

    plain_words = {_bare(term.text) for term in asked.weights}
    names = dict.fromkeys(plain_words, _PLAIN_WORD)
    names |= {_bare(keyword): _WHOLE_KEYWORD for keyword in asked.keywords}
    owners = (name.split(".")[-2] for name in identifiers(f"{question} {keywords}") if "." in name)
    names |= dict.fromkeys(owners, _OWNER_NAME)
    names |= dict.fromkeys(identifiers(keywords), _GUESSED_NAME)
    names |= dict.fromkeys([_bare(question), *from_code], _ASKED_NAME)
    return IndexClues(dict(weights), names, related, asked.language, bool(_ASKS_ABOUT_CHANGE.search(question)))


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
        # A page's size is how much is known of it. One with many entries is a reference, and likelier to have any
        # answer.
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
        """The bytes that the index holds, roughly."""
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
        """Return how strongly each entry, URL and page of this index has a term."""
        found, entries = TermMatches(), self.file.entries
        for texts, worth in ((self._abouts, _IN_ABOUT), (self._names, 1)):
            usual_length = max(texts.total_length / max(len(entries), 1), 2 * _CHARACTERS_A_WORD)
            for number, uses in texts.count([term], language)[term].items() if entries else ():
                counted = min(uses, 1) if texts is self._names else uses  # A name gains nothing by saying it twice.
                strength = worth * saturate(counted / (0.6 + 0.4 * texts.lengths[number] / usual_length))
                found.entries[number] = max(strength, found.entries.get(number, 0))
                found.pages[entries[number].page] = max(found.pages.get(entries[number].page, 0), min(uses, 1))
        in_urls = self._urls.count([term], language)[term] if entries else {}
        found.urls = {self._pages[number]: min(uses, 1) for number, uses in in_urls.items()}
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
    """All the indexes that one call has read."""

    def __init__(self) -> None:
        self.indexes: list[SearchableIndex] = []
        self._matches = cache(SearchableIndex.matches)  # A search asks again after each index and page that it reads.

    def has(self, word: str, language: str = "en") -> bool:
        """Whether any index has a word in some form. One that is only like it is not it."""
        return any(index.has(Term(word), language) for index in self.indexes)

    def has_name(self, name: str) -> bool:
        """Whether any index has a name from code, spelt just so."""
        return any(index.has_name(name) for index in self.indexes)

    def columns(self, clues: IndexClues) -> tuple[list[LikelyPage], Columns]:
        """Every page that matches at all, on the site or not, and its features. The priors are left to the model."""
        sizes = Counter[str]()
        for index in self.indexes:
            sizes |= index.sizes
        in_page, share_held, in_url, in_related = (defaultdict[str, float](float) for _ in range(4))
        in_entry, share_in_entry = (defaultdict[tuple[SearchableIndex, int], float](float) for _ in range(2))
        total_weight, attainable = sum(clues.weights.values()), 0.0
        for term, weight in clues.weights.items():
            pages, rarity = self._pages_with(term, clues.language, len(sizes))
            attainable += weight * rarity * bool(pages)
            for page, strength in pages.items():
                in_page[page] += weight * rarity * strength
                share_held[page] += weight * strength / total_weight
            urls: dict[str, float] = {}
            for index in self.indexes:
                found = self._matches(index, term, clues.language)
                urls |= found.urls
                for number, strength in found.entries.items():
                    in_entry[index, number] += weight * rarity * strength
                    share_in_entry[index, number] += weight * min(strength, 1) / total_weight
            for page, strength in urls.items():
                in_url[page] += weight * rarity * strength
            stand_ins: dict[str, float] = {}
            for other, likeness in clues.related.get(term, {}).items():
                others, its_rarity = self._pages_with(other, clues.language, len(sizes))
                for page in others.keys() - pages.keys():
                    stand_ins[page] = max(stand_ins.get(page, 0), likeness**2 * min(its_rarity, rarity + 1))
            for page, worth in stand_ins.items():
                in_related[page] += weight * worth

        entries = {page: list[_EntryMatch]() for page in (*in_page, *in_related)}  # The best of a page comes first.
        for place, key in enumerate(sorted(in_entry, key=in_entry.__getitem__, reverse=True)):
            entry = key[0].file.entries[key[1]]
            named = _name_weight(entry.name, clues.names) if place < _MOST_NAMES_COMPARED else 0
            entries[entry.page].append(_EntryMatch(entry, in_entry[key], share_in_entry[key], named))
        for page, matched in entries.items():
            matched += [_EntryMatch(IndexEntry(page), 0, 0, 0)] * 2
        best = [max(matched, key=lambda match: match.score * (1 + match.named)) for matched in entries.values()]
        # A long question is surer of its page than a short one, but not in proportion.
        scale, usual_size = math.sqrt(attainable) or 1, sizes.total() / max(len(sizes), 1)
        has_all_text = any(index.kind.has_all_text for index in self.indexes)
        return [LikelyPage(match.entry, is_named=match.named > _WHOLE_KEYWORD) for match in best], {
            "terms_in_page": [in_page[page] / scale for page in entries],
            "share_in_full_text": [has_all_text * share_held[page] for page in entries],
            "related_words_in_page": [in_related[page] / scale for page in entries],
            "terms_in_url": [in_url[page] / scale for page in entries],
            "terms_in_best_entry": [matched[0].score / scale for matched in entries.values()],
            "terms_in_second_entry": [matched[1].score / scale for matched in entries.values()],
            "share_in_one_entry": [max(match.share for match in matched) for matched in entries.values()],
            "entry_has_the_name": [max(match.named - _WHOLE_KEYWORD, 0) for match in best],
            "terms_in_named_entry": [match.named * match.score / scale for match in best],
            "log_size": [math.log(sizes[page] / usual_size + 0.05) for page in entries],
        }

    def _pages_with(self, term: Term, language: str, page_count: int) -> tuple[dict[str, float], float]:
        """How strongly each page has a term, and how rare that makes it on the site."""
        checkpoint()
        pages: dict[str, float] = {}
        for index in self.indexes:
            found = self._matches(index, term, language).pages
            pages |= {page: strength for page, strength in found.items() if strength > pages.get(page, 0)}
        return pages, -math.log((len(pages) + 0.5) / (page_count + _SMALLEST_SITE))


class _EntryMatch(NamedTuple):
    """How well one entry of an index matches the clues."""

    entry: IndexEntry
    score: float  # Rare terms count for more.
    share: float  # The entry has this share of the terms that are sought.
    named: float  # It gains this much for having a name that is sought.


def _name_weight(name: str, sought: dict[str, float]) -> float:
    """Return what it counts for that an entry's name is sought.

    `os.path.join` also goes by `path.join` and `join`, and "work_mem configuration parameter" by `work_mem`.
    """
    whole = _bare(name)
    head = _bare(re.split(r"[ (]", whole, maxsplit=1)[0])
    is_code = head == whole or "(" in name or bool(identifiers(name.partition(" ")[0]))
    ends = [head.split(".", dots)[-1] for dots in range(head.count(".") + 1)] if is_code else []
    return max([sought.get(whole, 0), *(_END_OF_NAME * sought.get(end, 0) for end in ends)])
