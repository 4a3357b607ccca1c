"""This module writes an EPUB book as one HTML page, with its chapters in reading order."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import unquote

from websum.convert.html.dom import Dom
from websum.convert.html.styles import RAISED, Styles
from websum.convert.office.package import Package, attribute, element, path_from, text_of
from websum.convert.refusals import damaged, locked
from websum.convert.sniff import decode
from websum.core.document import Metadata
from websum.core.download import Download
from websum.core.errors import ConversionError

_LOWERED = re.compile(r"vertical-align\s*:\s*sub")
_OUTSIDE = re.compile(r"[a-z][a-z\d+.-]*:|//", re.IGNORECASE)


def book_html(package: Package) -> tuple[str, Metadata]:
    """Write the chapters that the book's spine lists."""
    manifest_path = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    manifest = package.xml(manifest_path)
    items = {item.get("id"): item for item in manifest.iter("{*}item")}
    paths = {name: path_from(manifest_path, item.get("href", "")) for name, item in items.items()}
    spine = (paths.get(entry.get("idref"), "") for entry in manifest.iter("{*}itemref"))
    chapters = {path: number for number, path in enumerate(dict.fromkeys(spine)) if path in package.parts}
    if not chapters:
        raise damaged()
    encrypted = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")  # Often only the fonts are.
    if any(path_from("", entry.get("URI", "")) in chapters for entry in encrypted):
        raise locked()
    titles: dict[str, str] = {}
    for name, item in items.items():
        if "nav" in item.get("properties", "").split() or item.get("media-type") == "application/x-dtbncx+xml":
            with suppress(ConversionError):  # A broken table of contents costs only the titles.
                titles = _titles(package, paths[name]) | titles
    sheets = (part.decode(errors="replace") for path, part in package.parts.items() if path.endswith(".css"))
    styles = Styles("\n".join(sheets))
    pages = (_chapter(package, path, chapters, titles.get(path, ""), styles) for path in chapters)
    return "".join(pages), package.metadata(manifest_path)


def _parsed(package: Package, path: str) -> Dom:
    return Dom(decode(Download("", package.parts.get(path, b""), "application/xhtml+xml")))


def _titles(package: Package, path: str) -> dict[str, str]:
    """Return each chapter's first entry in a table of contents."""
    if path.endswith(".ncx"):
        points = package.xml(path).iter("{*}navPoint")
        entries = [
            (content.get("src", ""), text_of(label))
            for point in points
            for label, content in zip(point.iterfind("{*}navLabel"), point.iterfind("{*}content"), strict=False)
        ]
    else:
        contents = _parsed(package, path).body.css_first("nav")  # Lists of pages and landmarks follow it.
        entries = [(link.attrs.sget("href"), link.text()) for link in contents.css("a[href]")] if contents else []
    return {path_from(path, target.partition("#")[0]): title for target, title in reversed(entries)}


def _chapter(package: Package, path: str, chapters: dict[str, int], title: str, styles: Styles) -> str:
    """Write one chapter, with ids that are unique in the book, so that links to its notes still work."""
    dom = _parsed(package, path)
    for node in dom.body.css("[id]"):
        node.attrs["id"] = f"{chapters[path]}-{node.id}"
    for link in dom.body.css("a[href]"):
        if not _OUTSIDE.match(href := link.attrs.sget("href")):
            file, _, fragment = href.partition("#")
            chapter = chapters.get(path_from(path, file) if file else path)
            if fragment and chapter is not None:
                link.attrs["href"] = f"#{chapter}-{unquote(fragment)}"
            else:
                del link.attrs["href"]
    for tag, declaration in (("sup", RAISED), ("sub", _LOWERED)):  # Many books have a class in place of these tags.
        shifted = dom.select(*styles.selectors_setting(declaration, dom.names))
        for span in (node for node in reversed(shifted) if node.tag == "span"):
            span.inner_html = f"<{tag}>{span.inner_html}</{tag}>"
    for image in dom.body.css("img[src]"):  # An image has no address outside the book.
        del image.attrs["src"]
    heading = ""
    if title.strip() and not dom.body.css_first("h1,h2,h3,h4,h5,h6"):  # Many books only style a paragraph as one.
        heading = element("h1", title)
        if (first := dom.body.css_first("p")) and first.text().casefold().split() == title.casefold().split():
            heading = element("h1", first.text())
            first.decompose()
    return f"<section>{heading}{dom.body.inner_html}</section>"
