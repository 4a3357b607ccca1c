"""Turns HTML into Markdown. Start reading at `page.py`, which lists the steps.

selectolax parses the page, websum removes what is unseen or is not content, and markdownify writes what stays.
What websum knows of particular generators and sites stands in one table, in `known_markup.py`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from websum.convert.html.page import HtmlPage, convert_html, fragment_to_markdown, page_links
else:

    def __getattr__(name: str) -> object:  # The server imports `linked` from here, and should not load a parser.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("websum.convert.html.page"), name)


__all__ = ["HtmlPage", "convert_html", "fragment_to_markdown", "page_links"]
