"""This package turns a download into a Document.

`sniff` tells a download's type, and `formats.convert` hands it to the module for that type, which writes its text with
the help of `writing`. `markdown`, `structure` and `cutting` then find its blocks. `refusals` has the errors that the
formats share. `Converter` does all this in worker processes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from websum.convert.formats import convert
from websum.convert.markdown import markdown_document

if TYPE_CHECKING:
    from websum.convert.converter import Converter
else:

    def __getattr__(name: str) -> object:  # Workers import this package too, and start sooner without asyncio.
        if name != "Converter":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from websum.convert.converter import Converter

        return Converter


__all__ = ["Converter", "convert", "markdown_document"]
