"""The texts sent to a model, one file each in `prompts/`."""

from __future__ import annotations

import functools
import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside the package.
_FOLDER = _PACKAGE / "prompts" if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parent / "prompts"


@functools.cache
def load_prompt(name: str) -> str:
    return (_FOLDER / f"{name}.md").read_text(encoding="utf-8")


def fill(template: str, **values: str) -> str:
    """Replace `{name}` placeholders in one pass, so that braces in a value stay text."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
