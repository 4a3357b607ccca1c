"""An OpenAI-compatible server on loopback whose replies a test scripts, and which really streams them."""

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websum.text.tokens import count_tokens


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict
    abandoned: threading.Event = field(default_factory=threading.Event)  # The client hung up before the end.

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]

    @property
    def document(self):
        return re.search(r"(?s)<DOCUMENT_START>(.*)<DOCUMENT_END>", self.prompt)[1]

    @property
    def tokens(self):
        return count_tokens(self.prompt)


@dataclass
class Plain:
    """A reply that is not a stream."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """Each step is text to say, a delta, seconds to wait, or a whole line as bytes."""

    steps: list
    finish: str | None = "stop"
    prompt_tokens: int | None = None


def refusal(status, message, **details):
    return Plain(status, {"error": {"message": message, **details}})


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.looked_up.append(self.path)
        self.server.lookup_headers += self.headers.values()
        self.server.closing.wait(self.server.lookup_seconds)
        found = self.server.pages.get(self.path)
        self._send(found if isinstance(found, Plain) else Plain(404 if found is None else 200, found or {}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.asked.append(asked)
        self.server.was_asked.set()
        reply = self.server.script(asked)
        try:
            if isinstance(reply, Plain):
                self._send(reply)
            else:
                self._stream(asked, reply if isinstance(reply, Stream) else Stream([reply]))
        except OSError:
            asked.abandoned.set()

    def _send(self, reply):
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, asked, stream):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for step in stream.steps:
            if isinstance(step, bytes):
                self.wfile.write(step + b"\n\n")
            elif isinstance(step, str | dict):
                self._event({"choices": [{"delta": {"content": step} if isinstance(step, str) else step}]})
            elif self.server.closing.wait(step):
                return
        if stream.finish:
            self._event({"choices": [{"delta": {}, "finish_reason": stream.finish}]})
            counted = asked.tokens if stream.prompt_tokens is None else stream.prompt_tokens
            self._event({"choices": [], "usage": {"prompt_tokens": counted, "completion_tokens": 7}})
            self.wfile.write(b"data: [DONE]\n\n")

    def _event(self, event):
        self.wfile.write(f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())

    def log_message(self, format, *args):
        pass


class ChatServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda asked: "NONE"
        self.pages = {"/v1/models": {"data": [{"id": "gpt-oss-20b"}]}}
        self.asked, self.looked_up, self.lookup_headers = [], [], []
        self.lookup_seconds = 0
        self.was_asked, self.closing = threading.Event(), threading.Event()

    def reply_in_turn(self, *replies):
        """The last one is repeated."""
        before = len(self.asked)
        self.script = lambda asked: replies[min(len(self.asked) - before, len(replies)) - 1]

    def handle_error(self, request, client_address):
        pass


@contextlib.contextmanager
def serving_chat():
    server = ChatServer()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()


def in_seconds(seconds):
    return time.monotonic() + seconds
