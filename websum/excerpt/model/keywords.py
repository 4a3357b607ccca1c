"""The model's guesses at the words that a page uses for an answer. It sees the question and the address alone."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from websum.core.document import Document
from websum.core.prompt_files import load_prompt
from websum.core.render import clip
from websum.llm import fill_prompt

ANSWER_TOKENS = 60
_MOST_KEYWORDS, _MOST_WORDS, _LONGEST = 10, 4, 50
_QUESTION_TOKENS, _ADDRESS_TOKENS = 150, 30
_SEPARATOR = re.compile(r"[,;\n，、；]")
_DECORATION = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+|[\"“”`*]|[.。]$")


def keywords_prompt(question: str, document: Document) -> str:
    parts = urlsplit(document.url)
    address = clip(
        f"{parts.hostname}{parts.path}" if parts.hostname else parts.path.rpartition("/")[2], _ADDRESS_TOKENS
    )
    return fill_prompt(load_prompt("search_words"), question=clip(question, _QUESTION_TOKENS), address=address)


def read_keywords(said: str) -> str:
    """With commas between, as a caller gives them. Sentences and lead-ins are chatter."""
    items = (_DECORATION.sub("", item.strip()).strip() for item in _SEPARATOR.split(said))
    kept = [
        item
        for item in items
        if 0 < len(item) <= _LONGEST and len(item.split()) <= _MOST_WORDS and not item.endswith(":") and item != "NONE"
    ]
    return ", ".join(list(dict.fromkeys(kept))[:_MOST_KEYWORDS])
