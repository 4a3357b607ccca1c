"""What the model is asked: for excerpts, with the built-in prompt or the operator's, and for keywords."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from websum.core.document import Document
from websum.core.errors import SettingsError
from websum.core.prompt_files import load_prompt
from websum.core.render import clip
from websum.llm import fill_prompt
from websum.settings import Settings

_PLACEHOLDER = re.compile(r"\{\{? *(context|document) *\}\}?", re.IGNORECASE)
_MAX_PROMPT_BYTES = 100_000
_MAX_QUESTION_TOKENS = 150  # The request for keywords repeats at most this much of the question.
_MAX_ADDRESS_TOKENS = 30
_MAX_KEYWORDS = 10
_MAX_KEYWORD_WORDS = 4  # A longer item in the model's list is chatter.
_MAX_KEYWORD_CHARACTERS = 50
_SEPARATOR = re.compile(r"[,;\n，、；]")
_DECORATION = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+|[\"“”`*]|[.。]$")


def check_prompt(settings: Settings) -> None:
    """Raise SettingsError now, at start-up, if the operator's prompt cannot be used."""
    excerpt_prompt(settings)


def excerpt_prompt(settings: Settings) -> str:
    """Return the template of the excerpt prompt, with its placeholders in one spelling."""
    path = settings.prompt_file
    if path is None:
        return load_prompt("snippet_extractor")

    def problem(cause: str, hint: str) -> SettingsError:
        return SettingsError("bad_setting", f"WEBSUM_PROMPT_FILE: {path} {cause}.", hint)

    try:
        if path.stat().st_size > _MAX_PROMPT_BYTES:
            raise problem(f"is over {_MAX_PROMPT_BYTES // 1000} kB", "Name the prompt's own file.")
        written = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise problem(f"cannot be read ({error.strerror})", "Name a readable text file.") from None
    except UnicodeError:
        raise problem("is not UTF-8", "Save it as UTF-8.") from None
    template = _PLACEHOLDER.sub(lambda found: f"{{{found[1].lower()}}}", written)
    if "{document}" not in template:
        raise problem("has no {document}", "Put {document} where the page belongs, and {context} for the question.")
    return template


def keywords_prompt(question: str, document: Document) -> str:
    """Ask for the words that the page likely uses for its answer. The model sees the question and the address alone."""
    parts = urlsplit(document.url)
    address = f"{parts.hostname}{parts.path}" if parts.hostname else parts.path.rpartition("/")[2]
    question, address = clip(question, _MAX_QUESTION_TOKENS), clip(address, _MAX_ADDRESS_TOKENS)
    return fill_prompt(load_prompt("search_words"), question=question, address=address)


def read_keywords(said: str) -> str:
    """Return the model's keywords with commas between, as a caller gives them."""
    items = (_DECORATION.sub("", item.strip()).strip() for item in _SEPARATOR.split(said))
    short = (item for item in items if len(item) <= _MAX_KEYWORD_CHARACTERS and len(item.split()) <= _MAX_KEYWORD_WORDS)
    kept = dict.fromkeys(item for item in short if item not in ("", "NONE") and not item.endswith(":"))
    return ", ".join(list(kept)[:_MAX_KEYWORDS])
