"""Links to a passage's place in its source: `#page=N` for a PDF, a text fragment for a page."""

from __future__ import annotations

import re
from urllib.parse import quote

from websum.core.document import Passage
from websum.text.links import strip_links

_WORDS, _CHARACTERS = 6, 40
_LINE_MARKUP = re.compile(r"^(?:[\s>]|#+ |[-*+:] |\d+[.)] )*(?:```.*)?")
_NOT_SHOWN_BY_BROWSERS = re.compile(r"\[image: [^\]]*\]|\[\^[^\]]*\]|\$[^$]*\$|<br>|(?<!\\)\|")
_INLINE_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|[*`]+|</?su[bp]>")


def deep_link(passage: Passage) -> str:
    url = passage.document.url.partition("#")[0]
    if passage.page:
        return f"{url}#page={passage.page}"
    opening = "" if passage.is_whole else _opening_words(passage)
    # The text fragment syntax reserves the hyphen, which `quote` leaves alone.
    return f"{url}#:~:text={quote(opening, safe='').replace('-', '%2D')}" if opening else url


def _opening_words(passage: Passage) -> str:
    """The first words that a browser shows in one piece."""
    for line in strip_links(passage.document.markdown[passage.start : passage.end]).splitlines():
        for run in _NOT_SHOWN_BY_BROWSERS.split(_LINE_MARKUP.sub("", line)):
            words = _INLINE_MARKUP.sub(r"\1", run).split()[:_WORDS]
            if any(character.isalnum() for word in words for character in word):
                while len(words) > 1 and len(" ".join(words)) > _CHARACTERS:
                    words.pop()
                return " ".join(words)[:_CHARACTERS]
    return ""
