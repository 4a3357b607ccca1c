"""What a search of a site is after, and how well one page meets it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from websum.core.document import Document, Passage
from websum.excerpt.lookup.exact_text import find_texts
from websum.excerpt.question import parse_question
from websum.excerpt.rank import rank
from websum.excerpt.rank.model import Columns, probability
from websum.text.links import inline_links
from websum.text.versions import range_asked
from websum.text.words import terms
from websum.tools.site.ordering import IndexClues, clues_for, identifiers, site_model
from websum.tools.site.scope import is_edition

_ONLY_POINTS = 0.3  # A page's chance counts for this much if its best passage only links to another page.
_LACKS_NAME = 0.1  # It counts for this much if it lacks a name from code that is asked about.
_SUREST = 0.999  # A probability is kept this far from certainty, whose logit has no bound.
_SHORT_QUESTION = 10  # A question with more terms describes the asker's own things, whose names no site has.
_UPGRADE_WORDS = "release notes, changelog, upgrading, migration"
_ABOUT_UPGRADING = re.compile(r"upgrad|updat|migrat|chang|break|releas|\bnew\b|\bmov|\bport", re.IGNORECASE)
_OPENS_QUESTION = re.compile(r"(?i)(?:\w+ )?(?:what|which|how|why|when|where|who|is|are|does|do|can)\b")
_REFERS_BACK = re.compile(r"(?i)\b(?:its?|they|them|their|this|these|instead|differs?|then)\b")


class PageVerdict(NamedTuple):
    """How likely one page is to meet one part of a goal."""

    chance: float  # The chance goes by the page's text alone.
    worth: float  # The worth also counts how the indexes rank it among the site's pages.


class Goal(Protocol):
    """A goal has parts, each of which some page must meet."""

    text: str
    clues: Sequence[IndexClues]  # Each part has its own clues.

    def judge(self, document: Document, part: int, prior: float) -> PageVerdict:
        """Judge a page for one part. `prior` is the chance that the page had before it was read."""


def is_met_by(goal: Goal, document: Document, least_chance: float) -> bool:
    return all(goal.judge(document, part, 1).chance >= least_chance for part in range(len(goal.clues)))


class QuestionPart(NamedTuple):
    """A question that one page may answer alone."""

    text: str
    keywords: str
    names: list[str]  # The names from code that a page must have to answer it.


class QuestionGoal:
    """Pages that answer a question."""

    def __init__(self, text: str, keywords: str = "", hints: str = "") -> None:
        """Split a question into parts. `hints`, such as the words of a mistaken URL, only help to find pages."""
        self.text, self.keywords = text, keywords
        self.question = parse_question(text, keywords)
        self.releases = range_asked(text) if _ABOUT_UPGRADING.search(text) else None
        texts = self._separate_questions()
        self.parts = [self._part(text, texts) for text in texts]
        hints += f", {_UPGRADE_WORDS}" * bool(self.releases)
        self.clues: Sequence[IndexClues] = [
            clues_for(part.text, f"{part.keywords}, {hints}".strip(", ")) for part in self.parts
        ]

    def _separate_questions(self) -> list[str]:
        """A piece such as "and what is its default?" stays with the one before it, whose page will answer it too."""
        first, *others = self.question.parts or [self.text]
        texts = [first]
        for piece in others:
            is_question = self.question.language != "en" or bool(_OPENS_QUESTION.match(piece))
            follows_question = self.question.language != "en" or bool(_OPENS_QUESTION.match(texts[-1]))
            is_listed = not _OPENS_QUESTION.match(self.text) and len(self.question.subjects) <= _SHORT_QUESTION
            is_own = (
                (is_question and follows_question) or is_listed or bool(identifiers(piece) and identifiers(texts[-1]))
            )
            if is_own and not _REFERS_BACK.search(piece) and (len(terms(piece)) > 1 or identifiers(piece)):
                texts.append(piece)
            else:
                texts[-1] += f" {piece}"
        return texts if len(texts) > 1 else [self.text]

    def _part(self, text: str, all_texts: list[str]) -> QuestionPart:
        """A keyword goes to the parts that share most words with it, and so to all of them if none does."""

        def shared(keyword: str, part: str) -> int:
            return len(set(terms(keyword)) & set(terms(part)))

        keywords = [k for k in self.question.keywords if shared(k, text) == max(shared(k, t) for t in all_texts)]
        is_short = len(parse_question(text).subjects) <= _SHORT_QUESTION
        last_steps = (name.rpartition(".")[2] for name in identifiers(text))
        names = [n for n in last_steps if (n in self.keywords.casefold() if self.keywords else is_short)]
        return QuestionPart(text, ", ".join(keywords), [name for name in names if " " not in name])

    def judge(self, document: Document, part: int, prior: float) -> PageVerdict:
        chance, columns = self.chance_and_columns(document, part, prior)
        return PageVerdict(chance, probability(site_model().read.logits(columns)[0]) if chance else 0)

    def chance_and_columns(self, document: Document, part: int, prior: float) -> tuple[float, Columns]:
        """The chance that a page answers by its text alone, and the features that its worth follows from."""
        text, keywords, names = self.parts[part]
        ranking = rank([document.whole()], text, keywords)
        chance = ranking.answered * (_ONLY_POINTS if any(map(_only_points, ranking.hits()[:1])) else 1)
        chance *= _LACKS_NAME if names_not_in(document, names) else 1
        bounded = min(max(chance, 1 - _SUREST), _SUREST)
        return chance, {
            "log_prior": [math.log(prior + 1 - _SUREST)],
            "verdict": [math.log(bounded / (1 - bounded))],
            "strength": [ranking.verdicts[0].strength],
            "has_keywords": [bool(keywords)],
        }


class TextsGoal:
    """Pages that hold some texts word for word, as `find` asks."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.text = texts, " ".join(texts)
        self.clues: Sequence[IndexClues] = [clues_for(text) for text in texts]

    def judge(self, document: Document, part: int, prior: float) -> PageVerdict:
        """Every page that has the text meets the goal, and the indexes only choose among them."""
        has_it = any(find_texts(document, self.texts[part], 1, len(document.blocks)).values())
        return PageVerdict(has_it, has_it * (_SUREST + (1 - _SUREST) * prior))


def names_not_in(document: Document, names: Sequence[str]) -> list[str]:
    """Return the names that the page does not have as whole words. They must be given in lower case."""
    text = document.markdown.replace("\\", "").casefold() if names else ""
    return [name for name in names if not re.search(rf"{re.escape(name)}(?<!\w{re.escape(name)})s?(?!\w)", text)]


# Pages that lead to others


_SAMPLE = 200_000  # This many characters of a page tell whether it is a list of links.
_LEAST_LINKS = 3
_LINK_SHARE = 0.4  # A text only points elsewhere if labels are this share of it, or begin this share of its lines.
_HOME_FOLDERS = {
    "doc",
    "docs",
    "documentation",
    "manual",
    "guide",
    "guides",
    "reference",
    "api",
    "html",
    "book",
    "wiki",
}
_HOME_FILE = re.compile(r"(?:index|default|home|contents|toc|overview-summary)(?:\.[\w-]+){0,2}")
_is_mostly_links: WeakKeyDictionary[Document, bool] = WeakKeyDictionary()


def is_entry_page(document: Document) -> bool:
    """Whether it is a home, contents or index page, whose purpose is to lead to others."""
    parts = urlsplit(document.url)
    if parts.scheme not in ("http", "https") or not document.is_markdown:
        return False
    *folders, name = parts.path.lower().split("/")
    last = name or folders[-1]
    is_home = not last or last in _HOME_FOLDERS or is_edition(last) or bool(_HOME_FILE.fullmatch(last))
    # GitHub Pages gives each project one folder.
    is_project = (
        parts.netloc.endswith((".github.io", ".gitlab.io")) and len(folders) + bool(name) == 2 and "." not in name
    )
    return (is_home and not parts.query) or is_project or document.wall == "menus_only" or is_list_of_links(document)


def is_list_of_links(document: Document) -> bool:
    """Whether the page is mostly links. The answer is kept, since every question on a page asks this again."""
    if document not in _is_mostly_links:
        _is_mostly_links[document] = _only_points(document.whole(), _LEAST_LINKS)
    return _is_mostly_links[document]


def _only_points(passage: Passage, least_links: int = 1) -> bool:
    """Whether links to other pages make up much of its text, or head many of its lines."""
    document = passage.document
    markdown = document.markdown[passage.start : min(passage.end, passage.start + _SAMPLE)] * document.is_markdown
    own_url = document.url.partition("#")[0]
    links = labels = markup = leading = 0
    for link in inline_links(markdown):
        label = link.label_end - link.label_start
        markup += link.end - link.start - label
        # A label such as "Default:" names a row of a table, and leads to the glossary.
        is_pointer = markdown[link.start] != "!" and markdown[link.label_end - 1] != ":"
        if is_pointer and link.target.partition("#")[0] not in ("", own_url):
            before = markdown[max(link.start - 12, 0) : link.start].rpartition("\n")[2]
            links, labels, leading = links + 1, labels + label, leading + (not before.strip("-*+#|.0123456789 "))
    lines = sum(bool(line.strip()) for line in markdown.splitlines())
    return links >= least_links and (labels >= _LINK_SHARE * (len(markdown) - markup) or leading >= _LINK_SHARE * lines)
