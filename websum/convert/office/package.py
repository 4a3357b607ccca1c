"""What these formats share: a ZIP archive of XML parts, unpacked within a bound before any library reads it."""

from __future__ import annotations

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from websum.convert.sniff import too_large
from websum.core.document import Metadata
from websum.core.errors import ConversionError, WebsumError
from websum.text.dates import iso_date

Xml: TypeAlias = etree._Element

MAX_PARTS = 20_000
MARKUP_FACTOR, TEXT_FACTOR = 10, 2  # A file's XML, and its text, may be so many times the limit on a download.

_MEDIA = re.compile(
    r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|[ew]m[fz]|wdp|mp[34]|m4[av]|wav|mov|avi|wm[av]|[ot]tf|woff2?|odttf|fntdata)$"
    r"|/embeddings/",
    re.IGNORECASE,
)
_NO_REAL_TITLE = re.compile(r"(?:PowerPoint |Word )?(?:Presentation|Document)|untitled|unknown", re.IGNORECASE)
# Office's formulas, as TeX. Each name in braces is a child element.
_FORMULAS = {
    "f": r"\frac{{{num}}}{{{den}}}",
    "sSup": "{e}^{{{sup}}}",
    "sSub": "{e}_{{{sub}}}",
    "sSubSup": "{e}_{{{sub}}}^{{{sup}}}",
    "rad": r"\sqrt[{deg}]{{{e}}}",
    "nary": "{chr}_{{{sub}}}^{{{sup}}} {e}",
    "limLow": "{e}_{{{lim}}}",
    "limUpp": "{e}^{{{lim}}}",
    "func": "{fName} {e}",
    "bar": r"\overline{{{e}}}",
}


class Package:
    """The parts of an archive by their paths. Pictures, sounds and fonts are left empty."""

    def __init__(self, body: bytes, most_bytes: int) -> None:
        self.parts: dict[str, bytes] = {}
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            entries = archive.infolist()
            sizes = [0 if _MEDIA.search(entry.filename) else entry.file_size for entry in entries]
            if len(entries) > MAX_PARTS:
                raise too_large(f"{MAX_PARTS:,} parts", can_be_raised=False)
            if sum(sizes) > MARKUP_FACTOR * most_bytes:
                raise too_large(f"{MARKUP_FACTOR * most_bytes / 2**20:.4g} MB of XML")
            for entry, size in zip(entries, sizes, strict=True):
                if entry.flag_bits & 1:
                    raise locked()
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others ignore a bound.
                    raise zipfile.BadZipFile("a compression that these formats do not allow")
                with archive.open(entry) as part:  # No more than it declares, however much it really holds.
                    self.parts[entry.filename.replace("\\", "/")] = part.read(size)

    def xml(self, path: str) -> Xml:
        """An empty element if there is no such part."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.parts.get(path, b"").lstrip() or b"<missing/>", parser)

    def relations(self, path: str) -> dict[str, tuple[str, str]]:
        """By id, what a part refers to: the last word of its type, and its path or outside URL."""
        folder, name = posixpath.split(path)
        found = {}
        for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = link.get("Target", "")
            place = target if link.get("TargetMode") == "External" else path_from(path, target)
            found[link.get("Id", "")] = link.get("Type", "").rpartition("/")[2], place
        return found

    def related(self, path: str, kind: str) -> list[str]:
        return [target for its_kind, target in self.relations(path).values() if its_kind == kind]

    def repacked(self) -> io.BytesIO:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path, content in self.parts.items():
                archive.writestr(path, content)
        buffer.seek(0)
        return buffer

    def metadata(self, path: str = "docProps/core.xml") -> Metadata:
        """From Dublin Core, which Office and EPUB both use."""
        root = self.xml(path)

        def values(*names: str) -> list[str]:
            return [text for node in root.iter(*(f"{{*}}{name}" for name in names)) if (text := text_of(node))]

        title, created, language = (
            next(iter(values(*names)), "") for names in (("title",), ("created", "date"), ("language",))
        )
        title = "" if _NO_REAL_TITLE.fullmatch(title) else title
        return Metadata(title, ", ".join(values("creator")), iso_date(created[:10]), language)


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    try:
        yield
    except (WebsumError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own, and raises plain ones for a missing part.
        raise ConversionError(
            "file_damaged", f"This is {what}, but damaged or incomplete.", "Look for another copy or a PDF version."
        ) from error


def too_much_text(most_bytes: int) -> ConversionError:
    return too_large(f"{TEXT_FACTOR * most_bytes / 2**20:.4g} MB of text")


def locked() -> ConversionError:
    return ConversionError("file_locked", "This file is locked with a password or DRM.", "Look for an unlocked copy.")


def path_from(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")


def name_of(node: Xml) -> str:
    return str(node.tag).rpartition("}")[2]


def attribute(node: Xml | None, name: str) -> str:
    """In whichever namespace, as the strict and the transitional formats have different ones."""
    pairs = node.items() if node is not None else ()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), "")


def text_of(node: Xml) -> str:
    return " ".join("".join(map(str, node.itertext())).split())


def element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def formula(node: Xml) -> str:
    name = name_of(node)
    if name == "t":
        return node.text or ""
    inner = [(name_of(child), formula(child)) for child in node if not name_of(child).endswith("Pr")]
    signs = {name_of(sign): attribute(sign, "val") for sign in node.iterfind(f"{{*}}{name}Pr/*")}
    if name in _FORMULAS:
        values = dict.fromkeys(re.findall(r"\{(\w+)\}", _FORMULAS[name]), "") | {"chr": signs.get("chr", "∫")}
        return re.sub(r"[_^]\{\}|(?<=\\sqrt)\[\]", "", _FORMULAS[name].format_map(values | dict(inner)))
    texts = [text for _, text in inner]
    if name == "d":
        return signs.get("begChr", "(") + signs.get("sepChr", "|").join(texts) + signs.get("endChr", ")")
    return {"mr": " & ", "m": r" \\ ", "eqArr": r" \\ "}.get(name, "").join(texts)
