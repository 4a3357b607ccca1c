"""This module tells what a download is by its first bytes, Content-Type and file name, trusted in that order."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Literal
from urllib.parse import unquote, urlsplit

from w3lib.encoding import html_to_unicode

from websum.convert.refusals import damaged, empty, not_text, too_large
from websum.core.download import Download
from websum.net.compression import GZIP_MAGIC, unpack

Kind = Literal[
    "html", "markdown", "prose", "code", "json", "csv", "xml", "feed", "notebook",
    "pdf", "image", "word", "workbook", "slides", "book",
]  # fmt: skip
KIND_NAMES: dict[Kind, str] = {
    "html": "a web page",
    "markdown": "Markdown",
    "prose": "plain text",
    "code": "source code",
    "json": "JSON",
    "csv": "CSV",
    "xml": "XML",
    "feed": "a feed",
    "notebook": "a notebook",
    "pdf": "a PDF",
    "image": "an image",
    "word": "a Word document",
    "workbook": "a workbook",
    "slides": "a presentation",
    "book": "an EPUB book",
}
DEFAULT_MOST_BYTES = 10 << 20  # This is the default of MAX_PAYLOAD_SIZE.

_HEAD_BYTES = 8192  # A text's kind is told from this much of it.
# Signatures that a text could also begin with include some of the binary bytes that follow them.
_IMAGE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}[\0-\x08\x80-\xff]|RIFF....WEBP|....ftyp(?:mif1.{4,20})?avi[fs]"
    rb"|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0\x01\0[^\0]\0",
    re.DOTALL,
)
_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Office's old formats begin with this.
_MAIN_STREAMS = ("Workbook", "WordDocument", "PowerPoint Document")  # Such a file names one of these, in UTF-16.
# A path in an archive's directory, where it stands after 42 bytes of sizes and dates.
_MAIN_PARTS: dict[Kind, bytes] = {
    "book": rb"META-INF/container\.xml",
    "word": rb"word[/\\]document\d*\.xml",
    "workbook": rb"xl[/\\]workbook\.(?:xml|bin)",
    "slides": rb"ppt[/\\]presentation\.xml",
}
_SIGNATURES = {
    rb"....ftyp(?:heic|heix|mif1)": "a HEIC image",
    rb"PK\x03\x04.{26}mimetypeapplication/epub": "a damaged or incomplete EPUB book",
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": "an OpenDocument file other than a spreadsheet",
    rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|word/|xl/|ppt/)": "an Office file, incomplete or unusual",
    rb"PK(?:\x03\x04|\x05\x06)": "a ZIP archive",
    rb"\xd0\xcf\x11\xe0": "an Office file in an old format or locked with a password",
    rb"\x1f\x8b": "a gzip archive",
    rb"BZh[1-9]1AY&SY": "a bzip2 archive",
    rb"\xfd7zXZ": "an xz archive",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"Rar!\x1a": "a RAR archive",
    rb".{257}ustar(?:\0|  \0)": "a tar archive",
    rb"!<arch>\n": "a Debian package or ar archive",
    rb"\0...ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ": "a video",
    rb"ID3[\x02-\x04]|OggS\0|fLaC[\0\x80]|RIFF....WAVE": "an audio file",
    rb"\x7fELF|MZ.{0,62}\0\0|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm": "a program",
    rb"wOF[F2](?:\0|OTTO)|OTTO\0|\0\x01\0\0\0": "a font",
    rb"SQLite format 3\0": "an SQLite database",
    rb"(?:\xef\xbb\xbf)?\s*\{\\rtf\d": "an RTF document",
    rb"PAR1\x15": "a Parquet file",
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % signature for signature in _SIGNATURES), re.DOTALL)
_BINARY_CHARACTER = re.compile(r"[\0-\x07\x0e-\x1a\x1c-\x1f]")  # Escape and backspace occur in logs and manuals.

_NAMES: dict[Kind, str] = {  # Media subtypes, less any "x-", and file name endings.
    "html": "html htm xhtml xhtml+xml",
    "markdown": "markdown md mdx mdown mkd rmd qmd web-markdown",
    "csv": "csv tsv tab-separated-values",
    "json": "json jsonl ndjson geojson jsonc json5",
    "notebook": "ipynb ipynb+json",
    "xml": "xml rss atom",
    "prose": "txt text rst rest adoc asciidoc org tex log",
    "code": "py pyi python js mjs cjs jsx javascript ecmascript ts tsx typescript c h cc cpp hpp cs java kt go rs rb "
    "php pl lua r swift scala sh bash zsh shellscript ps1 sql css scss vue svelte yaml yml toml ini cfg conf diff "
    "patch proto tf zig hs ex exs dart cxx hh hxx mts cts kts m mm groovy gradle erl jl nim sol",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!doctype(?!\s+html)[^>\[]*+(?:\[.*?\]\s*)?>)*+<(!doctype\s+html|[a-z][\w:.-]*)",
    re.IGNORECASE | re.DOTALL,
)
_HTML_ROOT = re.compile(
    "head|body|title|meta|link|base|script|style|div|p|span|a|b|br|h[1-6]|table|[uod]l|pre|main|article|section|header"
    "|nav|form|center|font|iframe|img|blockquote"
)
_LOOKS_LIKE_MARKDOWN = re.compile(r"(?:---\n.*?\n---\s+|\s*#{1,2} ).*?(?:\]\(|\n```|\n\n#{2,3} \w)", re.DOTALL)

_VERBATIM = re.compile(r"^```.*?(?:^```|\Z)|`[^`\n]+`|<(pre|script|style|textarea)\b.*?(?:</\1|\Z)", re.S | re.M | re.I)
_MARKDOWN_MARK = re.compile(r"^#{1,6} \S|^```|^={3,}$|^\|? ?:?-{3,}:? ?\||\]\([^()\s]{1,500}\)|^[-*] \S", re.MULTILINE)
_BLOCK_TAG = re.compile(r"<(?:p|div|br|li|h[1-6]|table)\b", re.IGNORECASE)


def unzipped(download: Download, most_bytes: int) -> Download:
    """Return what a `.gz` file holds. Anything else comes back as it is."""
    if not download.body.startswith(GZIP_MAGIC):
        return download
    body, problem = unpack(download.body, most_bytes)
    if problem == "damaged":
        raise damaged("gzip file")
    # Servers call what they do not know HTML, and a label for gzip says nothing of what is inside.
    label = "" if re.search("zip|html", download.content_type, re.IGNORECASE) else download.content_type
    inner = replace(download, body=body, content_type=label)
    if problem:
        sniff(inner)  # A higher limit is no help with an archive.
        raise too_large(f"{most_bytes / 2**20:.4g} MB")
    return inner


def is_packed(body: bytes) -> bool:
    """Return whether a file is compressed, and so may stand for many times its size."""
    return body.startswith((_ZIP, GZIP_MAGIC, b"%PDF"))


def decode(download: Download, limit: int | None = None) -> str:
    """Return the body, or its first `limit` bytes, as text in which every line ends in a line feed."""
    text = html_to_unicode(download.content_type, download.body[:limit], url=download.url)[1]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def sniff(download: Download) -> Kind:
    """Tell a download's kind. Raise ConversionError if it is empty, or of a type that websum cannot read."""
    body, media_type = download.body, download.content_type.partition(";")[0].partition(",")[0].strip().lower()
    ending = file_ending(download.url)
    if not body:
        raise empty(download)
    # Readers allow a kilobyte of anything before a PDF's header.
    if body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-") or (
        "pdf" in (ending, media_type[-3:]) and b"%PDF-" in body[:1024]
    ):
        return "pdf"
    if _IMAGE.match(body):
        return "image"
    if office := _office_kind(body):
        return office
    if signature := _SIGNATURE.match(body):
        raise not_text(list(_SIGNATURES.values())[(signature.lastindex or 1) - 1])
    head = decode(download, _HEAD_BYTES)
    if len(_BINARY_CHARACTER.findall(head)) > 2 + len(head) // 50:
        raise not_text("binary data")

    subtype = media_type.partition("/")[2].removeprefix("x-")
    declared = _KINDS.get(subtype) or _KINDS.get(subtype.rpartition("+")[2])
    if media_type == "text/plain":  # As in browsers, this is never a page: it is how HTML source is served.
        named = _KINDS.get(ending)
        declared = "code" if named == "html" else named or "prose"
    kind = _by_content(download, head, declared or _KINDS.get(ending), is_declared=declared is not None)
    return "markdown" if kind == "prose" and ending in ("", "txt") and _LOOKS_LIKE_MARKDOWN.match(head) else kind


def _office_kind(body: bytes) -> Kind | None:
    """Tell which Office file or book an archive is by the paths in its directory, without unpacking it."""
    if body.startswith(_COMPOUND_FILE):  # XLS, unless the workbook is only embedded in a document or a presentation.
        streams = {name for name in _MAIN_STREAMS if name.encode("utf-16-le") in body}
        return "workbook" if streams == {"Workbook"} else None
    if not body.startswith(_ZIP):
        return None
    if body.startswith(b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet", 30):
        return "workbook"
    directory = int.from_bytes(body[body.rfind(b"PK\x05\x06") + 16 :][:4], "little")  # Past any archive inside it.
    entries = body[directory if directory < len(body) else 0 :]
    return next(
        (kind for kind, path in _MAIN_PARTS.items() if re.search(rb"(?s)PK\x01\x02.{42}" + path, entries)), None
    )


def _by_content(download: Download, head: str, claimed: Kind | None, is_declared: bool) -> Kind:
    """Tell a text's kind by how it begins. `claimed` is from the Content-Type if `is_declared`, else the name."""
    if claimed in ("markdown", "code", "csv") and (is_declared or not re.match(r"(?i)\s*<(!doctype )?html", head)):
        return claimed
    opening = _ROOT.match(head)
    root = opening[1].lower().split()[-1] if opening else ""
    if root in ("rss", "feed", "atom:feed") or (root == "rdf:rdf" and "purl.org/rss/" in head):
        return "feed"
    if re.match(r'\s*\{\s*"', head) and (claimed == "notebook" or re.search(r'"cell_type"|"nbformat"', head)):
        return "notebook"
    if claimed == "prose" and is_declared:
        return "json" if _is_json(download, head) else "prose"
    if root == "svg" and claimed != "html":
        return "xml"
    if root == "html":
        return "html"
    if claimed == "html":
        if _is_json(download, head):
            return "json"
        if _is_markdown(head, _KINDS.get(file_ending(download.url)) == "markdown"):
            return "markdown"
        return "html" if b"<" in download.body or b"&" in download.body else "prose"
    if claimed in ("xml", "json"):
        return claimed
    if root:
        return "html" if _HTML_ROOT.fullmatch(root) and not head.lstrip().startswith("<?xml") else "xml"
    return "json" if _is_json(download, head) else "prose"


def _is_markdown(head: str, is_named_so: bool) -> bool:
    """Return whether a text that was sent as HTML is Markdown.

    Markdown may hold some tags, and a page may show Markdown as an example, so the marks of each are counted.
    """
    text = _VERBATIM.sub(lambda found: "```" if found[0].startswith("```") else "code", head)
    if re.search(r"(?i)<(?:html|head|body|title|meta)\b", text):
        return False
    marks, tags = len(_MARKDOWN_MARK.findall(text)), len(_BLOCK_TAG.findall(text))
    if is_named_so:
        return marks > 0 or not tags
    return marks > tags + (0 if re.match(r"\s*#{1,6} ", text) else 1)


def _is_json(download: Download, head: str) -> bool:
    if not head.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(decode(download))
    except (ValueError, RecursionError):
        return False
    return True


def file_ending(url: str) -> str:
    """Return the ending of the file that a URL names, such as "csv" for `fees.CSV.gz`."""
    name = unquote(urlsplit(url).path).rpartition("/")[2].lower().removesuffix(".gz")
    return name.rpartition(".")[2] if "." in name else ""
