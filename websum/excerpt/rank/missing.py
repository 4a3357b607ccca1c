"""What some pages lack: the names and subjects of a question that they do not have, and links that may lead to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from websum.core.document import Document, Link, Passage
from websum.excerpt.question import Question, Term, Weights, needed_terms, parse_question, plain_words
from websum.excerpt.rank.index import SYNONYM, commonness, is_english, page_index, rank_texts, relatives, shares_held
from websum.runtime.deadline import checkpoint
from websum.text.links import strip_links
from websum.text.words import fold, identifier_parts, is_stop_word, stem, terms, words

_MOST_MISSING = 5
_LONGEST_NAME = 80  # A word with more characters is never reported as missing.
# A page may answer without a word of the question. So a word is reported only if the probability that it does is below:
# A missing proper name or acronym is reported if the page's chance to answer is below this. A name from code always is.
_DOUBT_FOR_A_NAME = 0.6
_DOUBT_FOR_A_SUBJECT = 0.35
_SHORT_QUESTION = 6  # A question with more terms and no keywords has too many incidental words to doubt a page by.
_RAREST_ORDINARY_WORD = 2000  # Without keywords, a subject must be rarer than this many English words.
_RAREST_EVERYDAY_WORD = 500  # A commoner word, such as "process", is no subject even as a keyword.
_INCIDENTAL = re.compile(r".*(?:ly|able|ible|ful|less|ed)")  # Such endings mark words that only describe.
_VERSION = re.compile(r"v?(\d+\.\d+(?:\.\d+)*?)(?:\.0)*")
_ACRONYM = re.compile(r"([A-Z]{2,6})s?")
_CAPITALISED_RUN = re.compile(r"\b[A-Z][a-z]+(?:[ -][A-Z][a-z]+){1,5}\b")


class Missing(NamedTuple):
    """The words of a question that the pages lack."""

    words: tuple[str, ...] = ()  # The words are spelled as in the question.
    is_decisive: bool = False  # The question is about them, so the pages are unlikely to answer it.
    has_name: bool = False  # An ordinary word may be on the page as another, which a name cannot.


def find_missing(question: Question, documents: Sequence[Document], answered: float) -> Missing:
    """What none of the documents has in any form. `answered` is the probability that they answer all the same."""
    # Without keywords to offer the page's own words, a long question may only be describing the asker's things.
    is_telling = bool(question.keywords) or len(question.subjects) <= _SHORT_QUESTION
    is_doubted = is_telling and answered < _DOUBT_FOR_A_NAME
    names = [name for name in question.names if is_doubted or _is_like_code(name, question)]
    subjects = _subjects(question) if is_doubted or question.keywords else []
    names += [word for word in subjects if word.isalpha() and not is_english(stem(word))]
    subjects = subjects if is_doubted and answered < _DOUBT_FOR_A_SUBJECT else []
    missing = [word for word in dict.fromkeys((*names, *subjects)) if len(word) <= _LONGEST_NAME]
    for document in documents:
        missing = [word for word in missing if not _has(document, word, question)]
    texts = (f"{page.metadata.title} {page.metadata.author}\n{page.markdown}" for page in documents)
    missing = not_in(missing, texts)  # This also looks in link targets, and inside other words.
    missing = [word for word in missing if not any(other != word and other in word.split() for other in missing)]
    listed = tuple(sorted(missing, key=lambda word: question.text.lower().find(word.lower()))[:_MOST_MISSING])
    has_name = any(word in names for word in listed)
    # A name that is both asked about and expected in the answer is no name of the asker's own.
    is_expected = any(word in names and word.lower() in map(str.lower, question.keywords) for word in listed)
    return Missing(listed, is_expected or (is_doubted and (has_name or bool(listed and question.keywords))), has_name)


def not_in(wanted: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The words and names that are in none of the texts in any spelling, not even inside another word."""
    left = {word: _spellings(word) for word in wanted}
    for text in texts if left else ():
        checkpoint()
        folded = fold(text.replace("\\", ""))
        left = {word: spellings for word, spellings in left.items() if not any(s.search(folded) for s in spellings)}
        left = {word: spellings for word, spellings in left.items() if not _is_spelled_out(word, text)}
    return list(left)


def _spellings(name: str) -> list[re.Pattern[str]]:
    """Patterns for folded text. Each begins with plain letters, which lets the search skip ahead."""
    if version := _VERSION.fullmatch(name):  # 2.4 is 2.4.0.
        number = re.escape(version[1])
        return [re.compile(rf"{number}(?<![\d.]{number})(?:\.0)*(?!\.?\d)")]
    if name.startswith("--"):  # `--[no-]verify` is both `--verify` and `--no-verify`.
        bare = re.escape(fold(name[2:].removeprefix("no-")))
        return [re.compile(re.escape(fold(name))), re.compile(rf"--[\[(]no-?[\])]-?{bare}")]
    roots = [stem(word).rstrip("i") or fold(word) if word.isalpha() else fold(word) for word in name.split()]
    patterns = [re.escape(fold(name)), r"\w*\W{1,3}".join(map(re.escape, roots))]
    if parts := identifier_parts(name):  # NodeJS is Node.js.
        patterns.append(r"\W?".join(re.escape(fold(part)) for part in parts))
    return list(map(re.compile, dict.fromkeys(patterns)))


def _is_spelled_out(name: str, text: str) -> bool:
    """Whether the text has "Transport Layer Security" for TLS. Plain words count only for four letters or more."""
    if not (acronym := _ACRONYM.fullmatch(name)):
        return False
    first, others = acronym[1][0], acronym[1][1:]
    initials = "".join(rf"(?:[a-z]{{2,}}|(?<=[ -]o)f)[ -](?:(?:of|and) )?{letter}" for letter in others)
    pattern = rf"{first}(?<!\w{first}){initials}[a-z]{{2,}}"
    return bool(re.search(pattern, text) or (len(others) > 2 and re.search(pattern.lower(), text.lower())))


def _is_like_code(name: str, question: Question) -> bool:
    is_identifier = "_" in name or (name[0].islower() and bool(identifier_parts(name)))
    return is_identifier or name.startswith("--") or bool(_VERSION.fullmatch(name)) or f"`{name}`" in question.text


def _subjects(question: Question) -> list[str]:
    """The question's words and phrases that the caller also gives as keywords, or else its rare words."""
    if question.language != "en":
        return []
    expected, plain = set(terms(" ".join(question.keywords))), plain_words(question.text)
    found = [
        term.text
        for term, weight in question.weights.items()
        if weight == 1 and term.text in plain and term.text.isascii() and term.text.isalpha()
        if commonness(stem(term.text)) >= (_RAREST_EVERYDAY_WORD if expected else _RAREST_ORDINARY_WORD)
        and (stem(term.text) in expected or not expected)
        and not _INCIDENTAL.fullmatch(term.text)
        and not re.search(rf"\w-{term.text}\b|\b{term.text}-\w", question.text)  # "State-of-the-art" is no state.
    ]
    for keyword in question.keywords:
        if " " in keyword and (phrase := re.search(rf"\b{re.escape(keyword)}s?\b", question.text, re.IGNORECASE)):
            found += [] if any(is_stop_word(word, "en") for word in words(keyword)) else [phrase[0]]
    return found


def _has(document: Document, word: str, question: Question) -> bool:
    """Whether the page has a word in another inflection, as a synonym, or as the initial of an acronym."""
    if words(word) != [word]:
        return False
    page = page_index(document.whole())
    sought = [Term(word)]
    if word not in question.names:
        sought += [Term(other, "stem") for other, likeness in relatives(stem(word)).items() if likeness >= SYNONYM]
    runs = [run for run in map(words, _CAPITALISED_RUN.findall(question.text)) if word in run]
    sought += [Term("".join(each[0] for each in run)) for run in runs]
    return any(index.has(term, question.language) for term in sought for index in (page.bodies, page.names))


_KEYWORD_COVERS = 0.15  # The share of what is lacking that each keyword makes up for.
_KEYWORDS_COUNTED = 3


def coverage(question: str, passages: Sequence[Passage], keywords: str = "") -> float:
    """The weighted share of the question's terms that the passages or their headings hold, from 0 to 1.

    It is a count of words, where `Ranking.answered` is a probability. Keywords make up for some terms that are lacking.
    """
    asked = parse_question(question, keywords, passages[0].document.metadata.language if passages else "")
    text = ["\n".join(text for passage in passages for text in (strip_links(passage.text), *passage.headings))]
    own = {stem(term.text) for term in asked.weights}
    guesses = [dict.fromkeys(needed_terms(keyword), 1) for keyword in asked.keyword_weights]
    guesses = [guess for guess in guesses if not own.issuperset(stem(term.text) for term in guess)]
    held = sum(shares_held(text, guess, asked.language)[0] > 0.999 for guess in guesses)
    lacking = 1 - shares_held(text, asked.weights, asked.language)[0]
    return 1 - lacking * (1 - _KEYWORD_COVERS) ** min(held, _KEYWORDS_COUNTED)


# Links

_LINK_COVERS = 0.45  # The least share of the question that a better link holds.
_RIVAL_LINK = 0.6  # The least share of the best link's score that another has.
_MOST_LINKS_READ = 20_000
_LONGEST_LABEL = 200  # A link is judged by this many characters of its label.


def better_links(
    links: Sequence[Link], url: str, question: Question, weights: Weights, missing: Missing, held: float
) -> list[Link]:
    """The links whose labels hold more of the question than the share `held` by the text, or what it lacks.

    The best comes first. `weights` says what each term is of the question.
    """
    labelled = sorted(links[:_MOST_LINKS_READ], key=lambda link: not link.text)
    links = list({link.url: link for link in reversed(labelled) if leaves_page(link.url, url)}.values())[::-1]
    if not links or not weights:
        return []
    texts = [f"{link.text[:_LONGEST_LABEL]} {_last_step(link.url)}" for link in links]
    better = {at for at, share in enumerate(shares_held(texts, weights)) if share >= _LINK_COVERS and share > held}
    for word in missing.words if missing.is_decisive else ():
        better.update(at for at, share in enumerate(shares_held(texts, {Term(word): 1})) if share == 1)
    if not better:
        return []
    scores = rank_texts(texts, question.text, ", ".join(question.keywords))
    order = sorted(better, key=lambda number: (-scores[number], number))
    return [links[number] for number in order if scores[number] >= _RIVAL_LINK * scores[order[0]]]


def leaves_page(target: str, url: str) -> bool:
    return target.startswith(("http:", "https:", "file:")) and target.partition("#")[0] != url.partition("#")[0]


def _last_step(url: str) -> str:
    """Return the last step of a URL's path, such as "cones" in /kiln/cones.html?lang=en."""
    path = re.split(r"[?#]", url, maxsplit=1)[0].rstrip("/").split("/")[3:]
    return unquote(re.sub(r"\.\w{2,5}$", "", path[-1][:_LONGEST_LABEL])) if path else ""
