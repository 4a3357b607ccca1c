"""Images and scanned pages. Many models cannot see, so a picture is sent only for `format=image`."""

from __future__ import annotations

from dataclasses import replace

from websum.core.errors import UsageError
from websum.core.render import render_call
from websum.core.result import PIXELS_PER_TOKEN, Image, NextCall, Result
from websum.excerpt.lookup.fragments import PDF_PAGE
from websum.tools.base import Call
from websum.tools.fetch.page import Page

_MOST_TOKENS = 2600  # This is about two million pixels. Model APIs scale a larger image down themselves.
_LEAST_TOKENS = 20
_PAGES_NAMED = 6


async def show_image(call: Call, page: Page) -> Result:
    """Return an image or a PDF's page, scaled down to the tokens that the reply's words leave."""
    budget, asked = page.budget, PDF_PAGE.search(page.reading.fragment)
    number = int(asked[1]) if asked else None
    page = replace(page.widened(), notes=())
    last = max((block.page or 0 for block in page.document.blocks[-1:]), default=0)
    following = _image_call(page, "Next page", (number or 1) + 1) if (number or 1) < last else None
    words = budget.enforce(replace(page.base_result(), next=following, truncated=False))
    if budget.excess(words) > -budget.limit // 2:
        words = replace(words, sources=(), next=None)
    if (tokens := min(-budget.excess(words), _MOST_TOKENS)) < _LEAST_TOKENS:
        raise UsageError("bad_argument", "max_tokens leaves no room for an image.", "Raise it.")
    source = await call.services.reader.source(page.reading)
    return replace(words, image=Image(*await call.services.converter.image(source, number, tokens * PIXELS_PER_TOKEN)))


def note_pictures(page: Page) -> Page:
    """Say what is a picture, and name the call that shows it."""
    document, blocks = page.document, page.document.blocks
    if document.picture:
        return page.with_note(
            _as_caller_writes_it(page, _image_call(page, "This is an image. A model that can see gets it with"))
        )
    if not (document.scanned_pages and blocks):
        return page
    in_scope = range(blocks[page.scope.first - 1].page or 1, (blocks[page.scope.last - 1].page or 0) + 1)
    if not (scans := [number for number in document.scanned_pages if number in in_scope]):
        return page
    listed = ", ".join(map(str, scans[:_PAGES_NAMED]))
    listed += f" and {len(scans) - _PAGES_NAMED} more" * (len(scans) > _PAGES_NAMED)
    said = f"Page {listed} is a scan" if len(scans) == 1 else f"Pages {listed} are scans"
    said += ", whose text is not here. Run OCR, or if you can see images"
    page = replace(page, reading=replace(page.reading, partial=page.reading.partial or len(scans) == len(in_scope)))
    return page.with_note(_as_caller_writes_it(page, _image_call(page, said, scans[0])))


def _image_call(page: Page, purpose: str, number: int | None = None) -> NextCall:
    following = page.widened().next_call(purpose, format="image")
    url = following.arguments["url"] + (f"#page={number}" if number else "")
    return replace(following, arguments=following.arguments | {"url": url, "format": "image"})


def _as_caller_writes_it(page: Page, following: NextCall) -> str:
    return render_call(page.budget.reword_call(following) if page.budget.reword_call else following)
