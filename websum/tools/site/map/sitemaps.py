"""Sitemaps in the forms that sitemaps.org allows: URL sets, indexes, feeds and plain lists, gzipped or not."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

from lxml import etree

MAX_ENTRIES = 50_000  # The protocol's own limit for one file.
_ENTRIES = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^<]*+)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    is_cut: bool = False


def parse_sitemap(body: bytes, url: str, size_limit: int) -> Sitemap:
    """Whatever can be read. Anything else, such as an HTML page under a sitemap's name, gives no URL."""
    found = Sitemap()
    if body.startswith(b"\x1f\x8b"):
        body, found.is_cut = _gunzip(body, size_limit)
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if not body.startswith((b"<", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        lines = (line.strip().decode(errors="replace") for line in io.BytesIO(body))
        found.pages = [line for line in lines if re.fullmatch(r"https?://\S+", line)][:MAX_ENTRIES]
        return found
    # Sites often forget to escape `&`, and the parser's recovery would drop part of the URL without a word.
    if body.startswith(b"<"):
        body = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
    with suppress(etree.XMLSyntaxError):
        entries = etree.iterparse(io.BytesIO(body), tag=_ENTRIES, recover=True, resolve_entities=False, no_network=True)
        for _, entry in entries:
            if len(found.pages) + len(found.sitemaps) == MAX_ENTRIES:
                found.is_cut = True
                break
            if location := _location(entry, url):
                (found.sitemaps if entry.tag.rpartition("}")[2] == "sitemap" else found.pages).append(location)
            entry.clear()
            while entry.getprevious() is not None and entry.getparent() is not None:
                del entry.getparent()[0]
    return found


def _location(entry: etree._Element, base: str) -> str:
    namespace = entry.tag[: entry.tag.rfind("}") + 1]  # Others hold images, videos and translations.
    for child in entry.iterchildren(f"{namespace}loc", f"{namespace}link"):
        if child.get("rel", "alternate") == "alternate" and (text := (child.get("href") or child.text or "").strip()):
            with suppress(ValueError):
                return text if text.startswith(("http://", "https://")) else urljoin(base, text)
    return ""


def _gunzip(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Up to `limit` bytes, and whether there was more."""
    text, is_cut = bytearray(), True
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=io.BytesIO(body)) as packed:
        while len(text) <= limit and (piece := packed.read1(1 << 16)):
            text += piece
        is_cut = len(text) > limit
    if is_cut:  # Half a URL would pass for a whole one.
        del text[max(text.rfind(b">"), text.rfind(b"\n")) + 1 :]
    return bytes(text), is_cut
