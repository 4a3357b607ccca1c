"""What a conversion worker runs."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator
from dataclasses import replace

from websum.core.document import Document
from websum.core.errors import WebsumError

_BATCH = 500
# Beautiful Soup loads these if it can, which is a third of a worker's start. selectolax parses and selects instead.
_UNUSED_BY_SOUP = ("soupsieve", "charset_normalizer", "chardet", "html5lib", "lxml")


def prepare() -> None:
    """Most jobs are HTML, and the first is still downloading."""
    importlib.import_module("websum.convert.formats")
    sys.modules.update(dict.fromkeys(_UNUSED_BY_SOUP))  # type: ignore[arg-type]  # None makes an import fail at once.
    with contextlib.suppress(ImportError):  # It is raised again, and reported, by the first job that needs it.
        importlib.import_module("websum.convert.html")
    for name in _UNUSED_BY_SOUP:
        del sys.modules[name]


def answer(job: str, *arguments: object) -> Iterator[object]:
    """Call `job`, a function's path within this package. Yield its result or refusal, then a Document's blocks."""
    module, _, function = job.rpartition(".")
    try:
        result = getattr(importlib.import_module(f"websum.convert.{module}"), function)(*arguments)
    except WebsumError as error:
        result = error
    blocks = result.blocks if isinstance(result, Document) else ()
    yield replace(result, blocks=()) if blocks else result
    for start in range(0, len(blocks), _BATCH):
        yield list(map(tuple, blocks[start : start + _BATCH]))
