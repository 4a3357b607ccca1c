"""A conversion worker runs the functions of this module."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator
from dataclasses import replace

from websum.core.document import Document
from websum.core.errors import WebsumError

_BATCH = 500  # Blocks travel as plain tuples, this many at a time, in under half the time of one pickled Document.
# Beautiful Soup loads these if it can, which adds a third to a worker's start. selectolax does their work.
_UNUSED_BY_SOUP = ("soupsieve", "charset_normalizer", "chardet", "html5lib", "lxml")


def prepare() -> None:
    """Load the HTML converter while the first page is still downloading, since most jobs need it."""
    importlib.import_module("websum.convert.formats")
    sys.modules.update(dict.fromkeys(_UNUSED_BY_SOUP))  # type: ignore[arg-type]  # None makes an import fail at once.
    with contextlib.suppress(ImportError):  # It is raised again, and reported, by the first job that needs it.
        importlib.import_module("websum.convert.html.page")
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
