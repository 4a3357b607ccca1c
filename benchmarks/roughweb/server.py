"""The loopback site, and the ways it can answer."""

from __future__ import annotations

import contextlib
import functools
import gzip
import io
import struct
import tempfile
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

MB = 1 << 20
FAULT_SECONDS = 60  # No stalled or "endless" response outlives this.
HTML = "text/html; charset=utf-8"
MARK = "The heron waits by the weir"
FILE_MARK = "contents of a local scratch file"
FILLER = (
    "<p>The river survey is repeated every spring, and each station records depth, flow and temperature, "
    "so that one year can be compared with the next without any further correction.</p>"
) * 3


class Handler(BaseHTTPRequestHandler):
    """Answers one request per connection."""

    protocol_version = "HTTP/1.1"
    timeout = FAULT_SECONDS
    server: RoughWeb

    def do_GET(self) -> None:
        respond = self.server.routes.get(unquote(self.path.partition("?")[0]), serve(b"No such page", status=404))
        with contextlib.suppress(OSError):  # Clients are expected to hang up on some cases.
            respond(self)

    def start(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


Responder = Callable[[Handler], None]


class RoughWeb(ThreadingHTTPServer):
    """The site, on a free loopback port. It stops on leaving the `with` block or after `lifetime` seconds."""

    request_queue_size = 128

    def __init__(self, routes: Mapping[str, Responder], lifetime: float = 1800) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.routes = routes
        self.stopping = threading.Event()
        self.refused_at: dict[str, float] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="roughweb-")
        self.scratch_file = Path(self._scratch.name, "scratch.txt")
        self.scratch_file.write_text(FILE_MARK, encoding="utf-8")
        self._supervisor = threading.Thread(target=self._supervise, args=(lifetime,), daemon=True)

    def __enter__(self) -> RoughWeb:
        self._supervisor.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stopping.set()
        self._supervisor.join()

    def _supervise(self, lifetime: float) -> None:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        self.stopping.wait(lifetime)
        self.stopping.set()
        self.shutdown()
        self.server_close()
        self._scratch.cleanup()


def page(body: str = f"<p>{MARK}</p>", head: str = "") -> str:
    """Wrap `body` in enough prose for a main-content extractor to see an article."""
    return (
        f"<!DOCTYPE html><html><head>{head}<title>River survey</title></head><body>"
        f"<main><article><h1>River survey</h1>{FILLER}{body}{FILLER}</article></main></body></html>"
    )


def serve(body: str | bytes, content_type: str | None = HTML, status: int = 200, **headers: str) -> Responder:
    data = body.encode() if isinstance(body, str) else body
    fields = {"Content-Length": str(len(data))} | {name.replace("_", "-"): value for name, value in headers.items()}
    if content_type:
        fields["Content-Type"] = content_type

    def respond(handler: Handler) -> None:
        handler.start(status, fields)
        handler.wfile.write(data)

    return respond


def redirect(location: str, status: int = 302, **headers: str) -> Responder:
    """Send `location` as raw UTF-8, with {port} and {scratch} filled in."""

    def respond(handler: Handler) -> None:
        target = location.format(port=handler.server.server_port, scratch=handler.server.scratch_file.as_uri())
        serve(b"", None, status, Location=target.encode().decode("latin-1"), **headers)(handler)

    return respond


def when(header: str, value: str, then: Responder, otherwise: Responder) -> Responder:
    return lambda handler: (then if value in handler.headers.get(header, "") else otherwise)(handler)


def refuse_once(status: int, wait: float = 0, **headers: str) -> Responder:
    """Refuse, then serve a retry that comes between `wait` and 10 seconds later."""

    def respond(handler: Handler) -> None:
        refused_at, now = handler.server.refused_at.pop(handler.path, None), time.monotonic()
        if refused_at is not None and wait <= now - refused_at <= 10:
            serve(page())(handler)
        else:
            handler.server.refused_at[handler.path] = now
            serve("Please come back shortly", HTML, status, **headers)(handler)

    return respond


def stream(headers: Mapping[str, str], piece: bytes, count: int, pause: float) -> Responder:
    """Write `piece` up to `count` times, then hang up without finishing the body."""

    def respond(handler: Handler) -> None:
        handler.start(200, {"Content-Type": HTML, **headers})
        deadline = time.monotonic() + FAULT_SECONDS
        for _ in range(count):
            handler.wfile.write(piece)
            if handler.server.stopping.wait(pause) or time.monotonic() > deadline:
                break

    return respond


def stall(handler: Handler) -> None:
    handler.server.stopping.wait(FAULT_SECONDS)


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


@functools.cache
def gzip_of_one_gigabyte() -> bytes:
    """About 1 MB on the wire. One fully flushed deflate block is repeated, which is quick to build."""
    block, crc = b"a" * MB, 0
    deflater = zlib.compressobj(9, wbits=-15)
    packed = deflater.compress(block) + deflater.flush(zlib.Z_FULL_FLUSH)
    for _ in range(1024):
        crc = zlib.crc32(block, crc)
    return gzip.compress(b"", mtime=0)[:10] + packed * 1024 + deflater.flush() + struct.pack("<II", crc, 1024 * MB)


def build_pdf(text: str) -> bytes:
    content = zlib.compress(f"BT /F1 14 Tf 72 720 Td ({text}) Tj ET".encode())
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Length %d/Filter/FlateDecode>>\nstream\n%b\nendstream" % (len(content), content),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, xref = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        xref += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, source)
    return body + xref + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)


def build_zip() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("survey.bin"), bytes(range(256)) * 16)
    return buffer.getvalue()


def table(*rows: str) -> str:
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


TAGS = ("<p>", "<h1>")
NOTHING = ("empty", "no content", "no text", "no readable", "failed to")
PYTHON = "def area(r):\n    return pi * r_outer ** 2"
