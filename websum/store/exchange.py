"""Export and import as JSON Lines: one version a line. An export also rescues what a damaged file still holds."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TextIO
from urllib.parse import urlsplit

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from websum.core.document import BlockKind, Document, Format, Lead, Manual, Region, Syntax, View, Wall
from websum.core.errors import StoreError
from websum.core.refs import Ref, parse_ref
from websum.net.secrets import without_credentials
from websum.store.database import Database
from websum.store.encoding import METADATA_FIELDS, Packed, decompress, digest_of, document_from, layout_of, pack, unpack
from websum.store.pages import DamagedVersionError, PageDatabase
from websum.store.records import Origin, PageKey, identity_of, with_masked_urls
from websum.store.upkeep import Version, version_of

EXPORT_FORMAT = 3
MAX_LINE_CHARACTERS = 200_000_000
_BY_REF = "versions INDEXED BY sqlite_autoindex_versions_1"  # Reads the index alone, if the table is damaged.


@dataclass
class Damage:
    """What an export or a check could not read."""

    lost: list[str] = field(default_factory=list)  # The refs of the versions that cannot be read.
    in_file: bool = False  # SQLite's own structure is broken, so versions may be missing without a trace.


@dataclass
class ImportReport:
    """What became of the lines of an imported file."""

    imported: int = 0
    unchanged: int = 0
    rejected: list[tuple[int, str]] = field(default_factory=list)  # The line's number, and what is wrong with it.


def export_records(
    pages: PageDatabase, versions: Iterable[Version] | None = None, damage: Damage | None = None
) -> Iterator[dict[str, Any]]:
    """Yield a record for each of `versions`, or for the whole store. Unreadable ones are noted in `damage`."""
    damage = damage or Damage()
    found = intact_versions(pages.database, damage) if versions is None else _intact_among(pages, versions, damage)
    for version, document in found:
        origin = version.origin
        yield {
            "websum_export": EXPORT_FORMAT,
            "ref": document.ref,
            "asked_url": origin.asked_url,
            "served_from": origin.served_from,
            "address": origin.address,
            "identity": version.identity,
            "private": origin.private,
            "view": asdict(version.view),
            "saved": datetime.fromtimestamp(version.saved, UTC).isoformat(),
            "seen": datetime.fromtimestamp(version.seen, UTC).isoformat(),
            "sha256": pack(document).digest.hex(),
            **layout_of(document),
            "text": document.markdown,
        }


def intact_versions(database: Database, damage: Damage) -> Iterator[tuple[Version, Document]]:
    """Yield every version that is intact, whichever rows, tables or indexes of the file are not.

    They come in the order of saving, and `damage` is filled in on the way.
    """
    with ExitStack() as stack:
        try:
            database.check()
        except StoreError as error:
            damage.in_file = error.code == "store_damaged"
        try:
            connection = stack.enter_context(database.reading())
        except StoreError:
            if damage.in_file:
                return
            raise
        tables = _DamagedTables(connection, damage)
        refs = {row[0]: (row[1], row[2]) for row in tables.scan(f"id, document, number FROM {_BY_REF}", "document")}
        ids = {
            *refs,
            *(row[0] for name in ("versions", "contents") for row in tables.scan(f"rowid FROM {name}", "rowid")),
        }
        ids = {version_id for version_id in ids if isinstance(version_id, int)}
        digests = {(row[0], row[1]): row[2] for row in tables.scan("* FROM issued", "document")}
        refs_by_digest = {digest: ref for ref, digest in digests.items()}
        for version_id in sorted(ids):
            row = tables.row("versions WHERE id = ?", version_id)
            contents = tables.row("contents WHERE version = ?", version_id)
            layout, text = contents.get("layout", b""), contents.get("text", b"")
            ref = (row["document"], row["number"]) if row else refs.get(version_id)
            issued = ref and (
                digests.get(ref) or tables.row("issued WHERE document = ? AND number = ?", *ref).get("digest")
            )
            # Without the digest that was issued, the compressed data's own checksums vouch for the bytes.
            digest = issued or digest_of(decompress(layout) or b"", decompress(text) or b"")
            if not (ref := ref or refs_by_digest.get(digest)):
                damage.in_file = True
            elif document := unpack(Packed(digest, layout, text), *ref):
                document = with_masked_urls(document)
                yield _recovered_version(document, row, tables.row("documents WHERE id = ?", ref[0])), document
            else:
                damage.lost.append(str(Ref(*ref)))


class _DamagedTables:
    """Reads what it can from tables that may be damaged, and notes each failure."""

    def __init__(self, connection: sqlite3.Connection, damage: Damage) -> None:
        self._connection, self._damage = connection, damage

    def scan(self, what: str, order: str) -> list[sqlite3.Row]:
        """Return the rows on both sides of any damage."""
        found: list[sqlite3.Row] = []
        for direction in ("ASC", "DESC"):
            with suppress(sqlite3.Error):
                found.extend(self._connection.execute(f"SELECT {what} ORDER BY {order} {direction}"))
                break
            self._damage.in_file = True
        return found

    def row(self, where: str, *parameters: object) -> dict[str, Any]:
        try:
            return dict(self._connection.execute(f"SELECT * FROM {where}", parameters).fetchone() or {})
        except sqlite3.Error:
            self._damage.in_file = True
            return {}


def _recovered_version(document: Document, version: dict[str, Any], page: dict[str, Any]) -> Version:
    """Describe a version, filling in from its document what lost rows said. It then counts as private."""
    url, now = document.url, time.time()
    columns = {"served_from": url, "address": "", "title": document.metadata.title, "saved": now, "seen": now}
    columns |= {"bytes": 0, "identity": "", "selector": "", "exclude": "", "format": "markdown"} | page | version
    columns |= {"document": document.id, "number": document.version, "blocks": len(document.blocks), "url": url}
    return version_of(columns | {"asked_url": page.get("url", url)} | ({} if page and version else {"private": True}))


def _intact_among(
    pages: PageDatabase, versions: Iterable[Version], damage: Damage
) -> Iterator[tuple[Version, Document]]:
    for version in versions:
        try:
            document = pages.read(*version.numbers)
        except StoreError as error:
            if error.code not in ("version_damaged", "store_damaged"):
                raise
            damage.lost.append(str(version.ref))
            damage.in_file |= error.code == "store_damaged"
        else:
            if document:
                yield version, document


def import_lines(pages: PageDatabase, stream: TextIO) -> ImportReport:
    """Import an export. Each line stands or falls alone, so importing a file again adds only what is missing."""
    report = ImportReport()
    for line_number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            report.rejected.append((line_number, f"over {MAX_LINE_CHARACTERS:,} characters; the rest was not read"))
            break
        if not (line := line.strip().removeprefix("\ufeff")):  # Joined files have a BOM in the middle.
            continue
        try:
            is_new = _add_version(pages, *_parse_line(line))
        except ValueError as error:
            report.rejected.append((line_number, str(error)))
        else:
            report.imported += is_new
            report.unchanged += not is_new
    pages.index_all()  # Or else the first search would have to.
    return report


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "file", "stdin") or "@" in parts.netloc or not url.isprintable():
        raise ValueError("expected a URL without credentials")
    return url


_Url = Annotated[str, AfterValidator(_plain_url)]
_Offset = Annotated[int, Field(ge=0, strict=True)]


class _ExportedBlocks(BaseModel):
    kind: list[BlockKind]
    start: list[_Offset]
    end: list[_Offset]
    level: list[_Offset]
    frame: list[tuple[_Offset, _Offset, _Offset, _Offset] | None]
    anchors: list[list[str]]
    page: list[_Offset | None]


class _ExportedView(BaseModel):
    selector: str
    exclude: str
    format: Format


class _ExportedVersion(BaseModel):
    """One line of an export."""

    model_config = ConfigDict(hide_input_in_errors=True)

    websum_export: Literal[1, 2, 3]
    ref: str = Field(pattern=r"^ws:[0-9a-f]{10}@[1-9][0-9]{0,7}$")
    asked_url: _Url
    served_from: _Url
    url: _Url
    address: str = Field(pattern=r"^[\w.:%]{0,64}$")
    identity: str = Field(pattern=r"^[0-9a-f]{0,64}$")
    private: bool = False
    view: _ExportedView
    saved: AwareDatetime
    seen: AwareDatetime
    sha256: str
    metadata: dict[str, str]
    is_markdown: bool
    unrendered: bool
    wall: Wall | None = None
    leads: list[Lead] = []
    picture: str = ""
    scanned_pages: list[_Offset] = []
    syntax: Syntax = ""
    parts: list[tuple[str, _Offset, _Offset]] = []
    regions: list[Region] = []
    manual: Manual | None = None
    blocks: _ExportedBlocks
    text: str


def _parse_line(text: str) -> tuple[_ExportedVersion, Document, Packed]:
    """Check a line and rebuild its document. A ValueError says what is wrong with it."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("not JSON, or cut short") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("websum_export"), int):
        raise ValueError("not a line of `websum export`")
    if fields["websum_export"] > EXPORT_FORMAT:
        raise ValueError("exported by a newer websum; upgrade to import it")
    try:
        line = _ExportedVersion.model_validate(fields)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:60]
        raise ValueError(f"{place}: {problem['msg'].removeprefix('Value error, ')}") from None

    columns = dict(line.blocks)
    edges = [
        0,
        *(edge for span in zip(line.blocks.start, line.blocks.end, strict=False) for edge in span),
        len(line.text),
    ]
    if len(set(map(len, columns.values()))) > 1 or edges != sorted(edges):
        raise ValueError("its blocks do not fit its text")
    spans = [part[1:] for part in line.parts] + [(region.start, region.end) for region in line.regions]
    if not all(0 <= start <= end <= len(line.text) for start, end in spans):
        raise ValueError("its parts do not fit its text")
    metadata = {name: line.metadata.get(name, "") for name in METADATA_FIELDS}
    ref = parse_ref(line.ref)
    layout = dict(line) | {"metadata": metadata, "blocks": columns}
    document = document_from(layout, line.text, ref.document, ref.version or 0)
    packed = pack(document)
    if packed.digest.hex() != line.sha256.lower():
        raise ValueError("changed since it was exported (its sha256 does not match)")
    clean = with_masked_urls(document)  # An earlier websum recognised fewer secrets.
    return line, clean, packed if vars(clean) == vars(document) else pack(clean)


def _add_version(pages: PageDatabase, line: _ExportedVersion, document: Document, packed: Packed) -> bool:
    """Add an imported version. Return whether it was new, or mended a damaged one."""
    key = PageKey(without_credentials(line.asked_url), identity_of(line.asked_url, line.identity))
    numbers = document.id, document.version
    with pages.database.writing():
        other_text = "SELECT 1 FROM issued WHERE document = ? AND number = ? AND digest != ?"
        if pages.database.row(other_text, *numbers, packed.digest):
            raise ValueError(f"{line.ref} already stands for other text in this store, which was kept")
        try:
            if pages.read(*numbers):
                return False
        except DamagedVersionError:
            pages.put_contents(document, packed)
            return True
        held = pages.version_row(document.id, None)
        if held is None:
            pages.add_document(document.id, key, View(**dict(line.view)), imported=True)
        elif (held["asked_url"], held["identity"]) != key[:2]:
            raise ValueError(f"ws:{document.id} already stands for another page in this store, which was kept")
        origin = Origin(key.url, document.url, line.served_from, line.address, line.private)
        saved, seen = (max(min(moment.timestamp(), time.time()), 0) for moment in (line.saved, line.seen))
        pages.put_version(document, packed, origin, saved, seen)
        pages.choose_current(document.id)
    return True
