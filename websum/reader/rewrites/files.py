"""Sources that are files: a repository's raw file, a paper's full text, an exported document."""

from __future__ import annotations

import re
from dataclasses import replace

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.api import Get, NoBetterSource

_EMBEDDED_IMAGE = re.compile(rb"^\[image\d+\]: <data:[^>\n]*>[ \r]*$\n?", re.MULTILINE)
_IMAGE_REFERENCE = re.compile(rb"!\[([^\[\]\n]*)\]\[image\d+\]")


async def read_raw_file(get: Get, raw_url: str) -> Download:
    download = await _file(get, raw_url)
    if download.body.startswith(b"version https://git-lfs."):  # A pointer to the file, not the file.
        raise NoBetterSource
    return download


async def read_paper(get: Get, identifier: str) -> Download:
    identifier = re.sub(r"\.[A-Za-z-]+/", "/", identifier)  # `math.CA/0611800` is cited as `math/0611800`.
    html_url, pdf_url = (f"https://arxiv.org/{form}/{identifier}" for form in ("html", "pdf"))
    try:
        download = await get(html_url, headers={"Accept": "text/html"})
        if b"ltx_para" in download.body:  # LaTeXML's paragraphs. A conversion that failed has none.
            return download
    except DownloadError:  # Older papers have no HTML.
        pass
    return await _file(get, pdf_url)


async def read_export(get: Get, url: str, export_url: str, content_type: str) -> Download:
    download = await _file(get, export_url)
    body = download.body
    if content_type == "text/markdown":  # Images come as megabytes of base64 at the end.
        body = _IMAGE_REFERENCE.sub(_image_label, _EMBEDDED_IMAGE.sub(b"", body))
    return replace(download, url=url.partition("#")[0], body=body, content_type=f"{content_type}; charset=utf-8")


async def _file(get: Get, url: str) -> Download:
    download = await get(url, headers={"Accept": "*/*"})
    # A private file redirects to a sign-in page, under status 200. Raw HTML files come as text/plain.
    if download.content_type.lower().startswith("text/html") or not download.body:
        raise NoBetterSource
    return download


def _image_label(image: re.Match[bytes]) -> bytes:
    return b"[image: %b]" % image[1] if image[1] else b""
