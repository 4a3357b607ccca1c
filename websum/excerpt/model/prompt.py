"""The excerpt prompt: the built-in one, or the operator's."""

from __future__ import annotations

import re

from websum.core.errors import SettingsError
from websum.core.prompt_files import load_prompt
from websum.settings import Settings

_PLACEHOLDER = re.compile(r"\{\{? *(context|document) *\}\}?", re.IGNORECASE)
_MOST_BYTES = 100_000


def check_prompt(settings: Settings) -> None:
    """Raise SettingsError now, at start-up, if the operator's prompt cannot be used."""
    excerpt_prompt(settings)


def excerpt_prompt(settings: Settings) -> str:
    path = settings.prompt_file
    if path is None:
        return load_prompt("snippet_extractor")

    def problem(cause: str, hint: str) -> SettingsError:
        return SettingsError("bad_setting", f"WEBSUM_PROMPT_FILE: {path} {cause}.", hint)

    try:
        if path.stat().st_size > _MOST_BYTES:
            raise problem(f"is over {_MOST_BYTES // 1000} kB", "Name the prompt's own file.")
        written = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise problem(f"cannot be read ({error.strerror})", "Name a readable text file.") from None
    except UnicodeError:
        raise problem("is not UTF-8", "Save it as UTF-8.") from None
    template = _PLACEHOLDER.sub(lambda found: f"{{{found[1].lower()}}}", written)
    if "{document}" not in template:
        raise problem("has no {document}", "Put {document} where the page belongs, and {context} for the question.")
    return template
