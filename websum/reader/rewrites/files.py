"""Pages whose better source is one file: a raw file, a paper's full text, an export, or a Markdown twin."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace

from websum.core.download import Download
from websum.core.errors import DownloadError
from websum.reader.rewrites.pages import MARKDOWN, as_download
from websum.reader.rewrites.session import NoBetterSource, RewriteSession

_GOOGLE_EXPORTS = {
    "document": ("md", MARKDOWN),
    "spreadsheets": ("csv", "text/csv"),
    "presentation": ("txt", "text/plain"),
}
_EMBEDDED_IMAGE = re.compile(rb"^\[image\d+\]: <data:[^>\n]*>[ \r]*$\n?", re.MULTILINE)
_IMAGE_REFERENCE = re.compile(rb"!\[([^\[\]\n]*)\]\[image\d+\]")
_APPLE_METADATA = re.compile(r"<!--\s*(\{.*?\})\s*-->\s*(?=#)", re.DOTALL)
_FRONT_MATTER = re.compile(r"---\r?\n(.*?\n)---\r?\n", re.DOTALL)
_YAML_FIELD = re.compile(r"^([\w.-]+):(.*\n(?:[ -].*\n)*)", re.MULTILINE)
# The fields of Microsoft Learn's front matter that tell a reader something, and the names that the converter knows.
_LEARN_FIELDS = {"title": "title", "ms.date": "date", "locale": "lang", "defaultMoniker": "version"}


async def read_file(session: RewriteSession, url: str, token: str = "") -> Download:
    """Read the file at `url`. It raises NoBetterSource if something else came in its place."""
    download = await session.get(url, "*/*", token=token)
    # A private file redirects to a sign-in page, under status 200. Raw HTML files come as text/plain.
    is_page = download.content_type.lower().startswith("text/html")
    if is_page or not download.body or download.body.startswith(b"version https://git-lfs."):
        raise NoBetterSource
    return download


async def read_hugging_face(session: RewriteSession, repository: str, file: str | None) -> Download:
    """Read a file of a model or data set, or else its card."""
    return await read_file(session, f"https://huggingface.co/{repository}/raw/{file or 'main/README.md'}")


async def read_paper(session: RewriteSession, identifier: str) -> Download:
    """Read the whole of an arXiv paper, as HTML if there is any."""
    identifier = re.sub(r"\.[A-Za-z-]+/", "/", identifier)  # `math.CA/0611800` is cited as `math/0611800`.
    with suppress(DownloadError):  # Older papers have no HTML.
        download = await session.get(f"https://arxiv.org/html/{identifier}", "text/html")
        if b"ltx_para" in download.body:  # These are LaTeXML's paragraphs. A conversion that failed has none.
            return download
    return await read_file(session, f"https://arxiv.org/pdf/{identifier}")


async def read_google_file(session: RewriteSession, kind: str, identifier: str) -> Download:
    """Read a shared document, spreadsheet or presentation. The link's tab, sheet and access key are passed on."""
    file_format, content_type = _GOOGLE_EXPORTS[kind.lower()]
    kept = dict(re.findall(r"[?&](tab|gid|resourcekey)=([\w.-]+)", session.url))
    query = f"format={file_format}" + "".join(f"&{name}={value}" for name, value in kept.items())
    download = await read_file(session, f"https://docs.google.com/{kind.lower()}/d/{identifier}/export?{query}")
    body = download.body
    if content_type == MARKDOWN:  # Images come as megabytes of base64 at the end.
        body = _EMBEDDED_IMAGE.sub(b"", body)
        body = _IMAGE_REFERENCE.sub(lambda image: b"[image: %b]" % image[1] if image[1] else b"", body)
    return replace(download, url=session.url, body=body, content_type=f"{content_type}; charset=utf-8")


async def read_apple_docs(session: RewriteSession, path: str) -> Download:
    """Read the Markdown twin of a page. It opens with a comment of JSON, of which only the availability is content."""
    text = (await read_file(session, f"https://developer.apple.com/{path}.md")).body.decode(errors="replace")
    if comment := _APPLE_METADATA.match(text):
        title, _, rest = text[comment.end() :].partition("\n")
        availability = ", ".join(json.loads(comment[1]).get("availability") or ())
        text = f"{title}\n\nAvailability: {availability}\n{rest}" if availability else f"{title}\n{rest}"
    if "language=objc" in session.url:
        session.shortfalls.append("This is the page in its default language, which may be Swift.")
    return as_download(session.url, text, MARKDOWN)


async def read_microsoft_learn(session: RewriteSession) -> Download:
    """Read the page's own Markdown, without the dozens of lines of build settings in its front matter."""
    download = await session.get(session.url)
    session.url, text = download.url, download.body.decode("utf-8-sig", "replace")
    if "markdown" not in download.content_type or not (front_matter := _FRONT_MATTER.match(text)):
        return download
    fields = _YAML_FIELD.findall(front_matter[1])
    kept = "".join(f"{_LEARN_FIELDS[name]}:{value}" for name, value in fields if name in _LEARN_FIELDS)
    return replace(download, body=f"---\n{kept}---\n{text[front_matter.end() :]}".encode())
