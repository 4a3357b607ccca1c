"""The names and telling words of a question that some pages do not have. When in doubt, a word is not missing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from websum.core.document import Document
from websum.excerpt.rank.page_index import page_index
from websum.excerpt.rank.question import MAX_CHARACTERS, Question, Term, read_question
from websum.excerpt.rank.related_words import commonness, relatives
from websum.runtime.deadline import checkpoint
from websum.text.scripts import is_unspaced
from websum.text.sentences import sentence_spans
from websum.text.stop_words import REQUEST_WORDS
from websum.text.words import fold, identifier_parts, is_stop_word, stem, terms, words

_MOST_MISSING, _LONGEST_NAME = 5, 80
# An ordinary word tells by being rare, and the fewer words stand beside it, the less rare it need be.
_TELLING_PLACES = ((2, 1000), (4, 2000), (8, 4200))  # The most words, and the least place among English words.
_SHORT_QUESTION = 10  # Words. A longer one describes the asker's own things, which no page would name.
_SYNONYM = 0.8
_URL = re.compile(r"\S*://\S*")
_PUNCTUATED_NAME = re.compile(r"(?<![\w-])--[A-Za-z][\w-]{1,60}|(?<![\w.])v?\d+(?:\.\d+){2,3}(?!\.?\w)")
_IN_CODE = re.compile(r"`([^`\s]{1,80})`|\b\w{1,60}\.([A-Za-z]\w{3,60})|\b(\w{2,60})\(")
_CAPITALISES_NOUNS = ("de",)


class Missing(NamedTuple):
    words: tuple[str, ...] = ()  # As the question spells them.
    is_decisive: bool = False  # The question is about them, so the pages are unlikely to answer it.
    has_name: bool = False


def question_names(question: str, language: str = "en") -> list[str]:
    """Identifiers, acronyms, proper names, long options and version numbers, as the question spells them."""
    question = _URL.sub(" ", question[:MAX_CHARACTERS])
    names, question = _PUNCTUATED_NAME.findall(question), _PUNCTUATED_NAME.sub(" it ", question)
    in_code = {word for found in _IN_CODE.finditer(question) for word in words(found[found.lastindex or 0])}
    for start, end in sentence_spans(question):
        found = words(question[start:end])
        # Where every word has a capital, as in a title, capitals mark nothing.
        plain = [word for word in found if word.isalpha() and not is_stop_word(word.lower(), language)]
        case_tells = len(plain) < 4 or any(map(str.islower, plain))
        for place, word in enumerate(found):
            is_proper = place and word[0].isupper() and language not in _CAPITALISES_NOUNS
            is_identifier = identifier_parts(word) and not word[0].isdigit()
            is_name = is_identifier or word in in_code or (case_tells and (is_proper or word.isupper()))
            if is_name and len(word) > 1 and not word.isdigit() and word.lower() not in REQUEST_WORDS:
                names += [] if is_stop_word(word.lower(), language) or is_unspaced(word) else [word]
    return list(dict.fromkeys(names))


def missing_words(question: str, documents: Sequence[Document], keywords: str = "") -> list[str]:
    """Those that none of the documents has, in any form. They are the question's own words, never the keywords."""
    language = documents[0].metadata.language if documents else ""
    return list(find_missing(read_question(question, language), documents, keywords).words)


def find_missing(question: Question, documents: Sequence[Document], keywords: str) -> Missing:
    subjects = [term.text for term, weight in question.weights.items() if term.kind == "word" and weight == 1]
    names, language = question_names(question.text, question.language), question.language
    # A word that the caller also gives as a keyword is one that it expects the answer to have.
    expected = set(terms(keywords[:MAX_CHARACTERS]))
    least_place = next((place for most, place in _TELLING_PLACES if len(subjects) <= most), None)
    plain_words = set(words(_PUNCTUATED_NAME.sub(" ", _URL.sub(" ", question.text))))
    telling = [
        word
        for word in subjects
        if language == "en" and word in plain_words and word.isascii() and word.isalpha() and word not in names
        if stem(word) in expected or (least_place and commonness(stem(word)) >= least_place)
    ]
    missing = [word for word in (*names, *telling) if len(word) <= _LONGEST_NAME]
    for document in documents:
        missing = [word for word in missing if not _has(document, word, language, or_synonym=word not in names)]
    is_decisive = len(subjects) <= _SHORT_QUESTION or any(stem(word) in expected for word in missing)
    missing = not_in(missing, (document.markdown for document in documents))  # Link targets, and inside other words.
    missing = not_in(missing, (f"{document.metadata.title} {document.metadata.author}" for document in documents))
    listed = tuple(sorted(missing, key=question.text.find)[:_MOST_MISSING])
    return Missing(listed, is_decisive and bool(listed), any(word in names for word in missing))


def not_in(wanted: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The words whose stems are in none of the texts, not even inside another word."""
    left = {word: fold(stem(word).rstrip("i") if word.isalpha() else word.removeprefix("v")) for word in wanted}
    for text in texts if left else ():
        checkpoint()
        folded = fold(text.replace("\\", ""))
        left = {word: piece for word, piece in left.items() if piece not in folded and fold(word) not in folded}
    return list(left)


def _has(document: Document, word: str, language: str, *, or_synonym: bool) -> bool:
    if _PUNCTUATED_NAME.fullmatch(word):
        return False  # It is looked for as it is written.
    page = page_index(document.whole())
    synonyms = [other for other, likeness in relatives(stem(word)).items() if or_synonym and likeness >= _SYNONYM]
    sought = [Term(word), *(Term(other, "stem") for other in synonyms)]
    return any(index.has(term, language) for term in sought for index in (page.bodies, page.names))
