"""Labelled pages, served on loopback with a SearXNG-shaped search endpoint, and the text measures taken on them."""

from __future__ import annotations

import contextlib
import functools
import gzip
import html
import json
import re
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tiktoken

from tests.vocabulary import install_vocabulary

TARGET = r'\((?:<[^>\n]*>|(?:\\.|[^()\s\\]|\([^()\s]*\))*)(?:\s+"(?:\\.|[^"\\]){0,600}")?\)'
IMAGE = re.compile(r"!\[(?:\\.|[^\]\\]){0,2000}\]" + TARGET + r"|\[image: [^\]\n]*\]")
LINK = re.compile(r"\]" + TARGET + r"|\]\((?:https?:|/|data:)[^)\n]*\)")
# As raw file hosts send them. Any other name is a page.
TYPES = {
    ".json": "application/json",
    ".xml": "application/xml",
    ".png": "image/png",
    ".gz": "application/gzip",
    ".csv": "text/csv",
    ".pdf": "application/pdf",
    **dict.fromkeys((".md", ".rst", ".txt", ".yaml", ".js", ".py", ".go"), "text/plain; charset=utf-8"),
    **dict.fromkeys((".docx", ".xlsx", ".pptx", ".epub"), "application/octet-stream"),
}


@functools.cache
def tokenizer() -> tiktoken.Encoding:
    install_vocabulary()
    return tiktoken.get_encoding("o200k_base")


def encode(text: str) -> list[int]:
    step = 100_000  # tiktoken panics on very long runs of spaces.
    return [token for at in range(0, len(text), step) for token in tokenizer().encode_ordinary(text[at : at + step])]


def clip(text: str, budget: int) -> str:
    return tokenizer().decode(encode(text)[:budget])


def plain(markdown: str) -> str:
    """Drop images, link targets, fence lines, escapes and the tags that Markdown has no syntax for."""
    text = re.sub(r"(?m)^[ >]*```+[\w+-]*$", "", LINK.sub("]", IMAGE.sub(" ", markdown)))
    text = re.sub(r"</?su[bp]>", "", re.sub(r"<br ?/?>", " ", text))
    return html.unescape(re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text))


def key(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def precision_recall(found: str, truth: str) -> tuple[float, float]:
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, truth))
    shared = (ours & theirs).total()
    return (shared / ours.total(), shared / theirs.total()) if shared else (0, 0)


class QuietHandler(BaseHTTPRequestHandler):
    def answer(self, status: int, content_type: str, body: bytes, **headers: str) -> None:
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Type": content_type, "Content-Length": str(len(body)), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def listening(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def read(path: Path) -> bytes | None:
    """A file, or its gzipped twin."""
    packed = path.with_name(f"{path.name}.gz")
    return path.read_bytes() if path.is_file() else gzip.decompress(packed.read_bytes()) if packed.is_file() else None


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.extra_pages: dict[str, bytes] = {}
        self.search_results: list[str] = []  # What /search returns, whatever the query.

    def rows(self, table: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (read(self.folder / f"{table}.jsonl") or b"").splitlines()]

    def page(self, name: str) -> bytes | None:
        return (
            read(self.folder / "pages" / f"{name}.html")
            or read(self.folder / "pages" / name)
            or self.extra_pages.get(name)
        )

    def served(self) -> contextlib.AbstractContextManager[str]:
        corpus = self

        class Handler(QuietHandler):
            def do_GET(self) -> None:
                name = urlsplit(self.path).path.strip("/")
                if name == "search":
                    urls = [f"http://{self.headers['Host']}/{page}" for page in corpus.search_results]
                    results = [{"url": url, "title": "Result", "content": "", "engines": ["fixture"]} for url in urls]
                    self.answer(200, "application/json", json.dumps({"results": results}).encode())
                elif body := corpus.page(name):
                    self.answer(200, TYPES.get(Path(name).suffix, "text/html; charset=utf-8"), body)
                else:
                    self.answer(404, "text/plain", b"No such page")

        return listening(Handler)
