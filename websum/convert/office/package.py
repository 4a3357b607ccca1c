"""This module unpacks the ZIP archive of XML parts that an Office file or a book is, within a bound."""

from __future__ import annotations

import html
import io
import posixpath
import re
import zipfile
import zlib
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from websum.convert.refusals import damaged, locked, too_large
from websum.convert.writing import one_line, real_title
from websum.core.document import Metadata
from websum.text.dates import iso_date

Xml: TypeAlias = etree._Element
Relations = dict[str, tuple[str, str]]  # For each id, the last word of its type, and its path or outside URL.

MAX_PARTS = 20_000
MARKUP_FACTOR = 10  # A file's XML may be this many times the limit on a download.

_MEDIA = re.compile(
    r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|[ew]m[fz]|wdp|mp[34]|m4[av]|wav|mov|avi|wm[av]|[ot]tf|woff2?|odttf|fntdata)$"
    r"|/embeddings/",
    re.IGNORECASE,
)


class Package:
    """A Package holds the parts of an archive by their paths. Pictures, sounds and fonts are left empty."""

    def __init__(self, body: bytes, most_bytes: int) -> None:
        self.parts: dict[str, bytes] = {}
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                self._unpack(archive, most_bytes)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise damaged() from error

    def _unpack(self, archive: zipfile.ZipFile, most_bytes: int) -> None:
        entries = archive.infolist()
        sizes = [0 if _MEDIA.search(entry.filename) else entry.file_size for entry in entries]
        if len(entries) > MAX_PARTS:
            raise too_large(f"{MAX_PARTS:,} parts", can_be_raised=False)
        if sum(sizes) > MARKUP_FACTOR * most_bytes:
            raise too_large(f"{MARKUP_FACTOR * most_bytes / 2**20:.4g} MB of XML")
        for entry, size in zip(entries, sizes, strict=True):
            if entry.flag_bits & 1:
                raise locked()
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise damaged()  # These formats allow no other compression, and others ignore a bound.
            with archive.open(entry) as part:  # A part gives no more than it declares, however much it really holds.
                self.parts[entry.filename.replace("\\", "/")] = part.read(size)

    def xml(self, path: str) -> Xml:
        """Parse a part, without expanding its entities. A part that is missing gives an empty element."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(self.parts.get(path, b"").lstrip() or b"<missing/>", parser)
        except etree.XMLSyntaxError as error:
            if re.search("excessive|too long|huge|limit", str(error), re.IGNORECASE):  # These are the parser's limits.
                raise too_large("256 levels of XML, or 10 MB in one piece of text", can_be_raised=False) from error
            raise damaged() from error

    def relations(self, path: str) -> Relations:
        """Return what a part refers to."""
        folder, name = posixpath.split(path)
        found = {}
        for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = link.get("Target", "")
            place = target if link.get("TargetMode") == "External" else path_from(path, target)
            found[link.get("Id", "")] = link.get("Type", "").rpartition("/")[2], place
        return found

    def related(self, path: str, kind: str) -> list[str]:
        """Return the paths of the parts of one type that a part refers to."""
        return [target for its_kind, target in self.relations(path).values() if its_kind == kind]

    def main_part(self, usual_path: str) -> str:
        """Return the path of the document or presentation itself, without which the file is damaged."""
        (path, *_) = self.related("", "officeDocument") or [usual_path]
        if not self.parts.get(path):
            raise damaged()
        return path

    def repacked(self) -> io.BytesIO:
        """Return the parts as an uncompressed archive, for a library to read."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path, content in self.parts.items():
                archive.writestr(path, content)
        buffer.seek(0)
        return buffer

    def metadata(self, path: str = "docProps/core.xml") -> Metadata:
        """Read the title, author, date and language from Dublin Core, which all these formats use."""
        root = self.xml(path if path in self.parts else "meta.xml")

        def values(*names: str) -> list[str]:
            return [text for node in root.iter(*(f"{{*}}{name}" for name in names)) if (text := text_of(node))]

        title, created, language = (
            next(iter(values(*names)), "")
            for names in (("title",), ("created", "creation-date", "date"), ("language",))
        )
        return Metadata(real_title(title), ", ".join(values("creator")), iso_date(created[:10]), language)


def path_from(source: str, target: str) -> str:
    """Resolve a reference that the part at `source` makes."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")


def name_of(node: Xml) -> str:
    return str(node.tag).rpartition("}")[2]


def attribute(node: Xml | None, name: str) -> str:
    """Return an attribute in whichever namespace, as the strict and the transitional formats have different ones."""
    pairs = node.items() if node is not None else ()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), "")


def text_of(node: Xml) -> str:
    return one_line("".join(map(str, node.itertext())))


def element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def integer(text: str) -> int:
    """Return a count or an index that an attribute holds, or 0 if it holds anything else."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0
