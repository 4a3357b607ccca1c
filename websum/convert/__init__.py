"""This package turns a download into a Document.

`sniff` tells a download's type, and `formats.convert` hands it to the module for that type, which writes its text with
the help of `writing`. `markdown`, `structure` and `cutting` then find its blocks. `refusals` has the errors that the
formats share. `converter` does all this in worker processes, and is not imported here, so that they start without
asyncio.
"""

from websum.convert.formats import convert
from websum.convert.markdown import markdown_document

__all__ = ["convert", "markdown_document"]
