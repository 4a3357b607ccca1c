"""Start an MCP server over stdio and call it as a client would. Linux only: memory and CPU come from /proc."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
WEBSUM = [str(Path(sys.executable).with_name("websum-mcp"))]
MEMORY_CAP_MB = 2048
FENCED = re.compile(r"<untrusted-web-content[^>]*>(.*?)</untrusted-web-content>", re.DOTALL)


@dataclass(frozen=True)
class Product:
    """How to start a server and which names it uses. The defaults are websum's."""

    command: list[str]
    env: Mapping[str, str]
    fetch_tool: str = "fetch_url"
    research_tool: str = "research"
    context_argument: str = "context"
    keywords_argument: str = "keywords"  # If empty, they are added to the question.
    whole_page_arguments: Mapping[str, object] = field(default_factory=dict)
    question_arguments: Mapping[str, object] = field(default_factory=dict)
    searxng_variable: str = "WEBSUM_SEARXNG_URL"


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool
    seconds: float

    @property
    def content(self) -> str:
        """The page's own text, where the server fences it off from its notes."""
        return "" if self.is_error else "\n\n".join(FENCED.findall(self.text)) or self.text


def family(pid: int) -> list[int]:
    try:
        children = [int(child) for f in Path(f"/proc/{pid}/task").glob("*/children") for child in f.read_text().split()]
    except OSError:
        return []
    return [pid, *itertools.chain.from_iterable(map(family, children))]


class Server:
    """One server process with an empty home of its own. It is killed if it passes the memory cap."""

    def __init__(self, product: Product, **env: str) -> None:
        self.product = product
        self.peak_mb = 0.0
        self.gone = ""
        self.progress_notifications = 0
        self._ids = itertools.count(1)
        self._sent: dict[int, float] = {}
        self._replies: dict[int, tuple[Json, float]] = {}
        self._changed = threading.Condition()
        self._home = tempfile.TemporaryDirectory(prefix="websum-benchmark-")
        settings = {
            "PATH": os.environ["PATH"],
            "HOME": self._home.name,
            "LANG": "C.UTF-8",
            "TIKTOKEN_CACHE_DIR": os.environ["TIKTOKEN_CACHE_DIR"],
            "WEBSUM_DATA_DIR": self._home.name,
            "WEBSUM_ALLOW_PRIVATE": "127.0.0.1",
        }
        started = time.monotonic()
        self._process = subprocess.Popen(
            product.command,
            env={**settings, **product.env, **env},
            start_new_session=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "score", "version": "1"}}
        self.wait(self.send("initialize", hello))
        self._write({"method": "notifications/initialized"})
        self.wait(self.send("tools/list", {}))
        if self.gone:
            raise SystemExit(f"{' '.join(product.command)} did not start: {self.gone}")
        self.start_seconds = time.monotonic() - started

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close("closed")
        self._home.cleanup()

    def send(self, method: str, params: Json) -> int:
        request = next(self._ids)
        self._sent[request] = time.monotonic()
        self._write({"id": request, "method": method, "params": params})
        return request

    def send_fetch(self, url: str, context: str = "", progress: bool = False, **arguments: object) -> int:
        focus = {self.product.context_argument: context} if context and self.product.context_argument else {}
        meta = {"_meta": {"progressToken": "score"}} if progress else {}
        return self.send(
            "tools/call", {"name": self.product.fetch_tool, "arguments": {"url": url, **focus, **arguments}, **meta}
        )

    def cancel(self, request: int) -> None:
        self._write({"method": "notifications/cancelled", "params": {"requestId": request}})

    def wait(self, request: int, seconds: float = 60) -> Reply:
        """Return the reply. A server that gives none in time is killed, and the reply says so."""
        with self._changed:
            self._changed.wait_for(lambda: request in self._replies or self.gone, seconds)
            if request not in self._replies:
                self.close(f"no reply in {seconds:.0f} s")
                return Reply(self.gone, True, time.monotonic() - self._sent[request])
            message, arrived = self._replies.pop(request)
        result = message.get("result") or {
            "content": [{"text": str(message.get("error", ""))}],
            "isError": "error" in message,
        }
        text = "\n".join(part.get("text", "") for part in result.get("content", []))
        return Reply(text, bool(result.get("isError")), arrived - self._sent[request])

    def rss_mb(self) -> float:
        pages = 0
        for pid in family(self._process.pid):
            with contextlib.suppress(OSError):
                pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def close(self, reason: str) -> None:
        with self._changed:
            if not self.gone:
                self.gone = reason
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)  # The group made for this server alone.
                self._process.wait()
                self._changed.notify_all()

    def _write(self, message: Json) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # A dead server is reported by wait().
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            try:
                message = json.loads(line)
            except ValueError:
                return self.close("wrote something other than JSON-RPC to stdout")
            self.progress_notifications += message.get("method") == "notifications/progress"
            if "id" in message and "method" not in message:
                with self._changed:
                    self._replies[message["id"]] = (message, time.monotonic())
                    self._changed.notify_all()
        self.close("server died")

    def _watch(self) -> None:
        latest = 0.0
        while not self.gone:
            previous, latest = latest, self.rss_mb()
            self.peak_mb = max(self.peak_mb, min(previous, latest))  # A child counts twice while it is being spawned.
            if self.peak_mb > MEMORY_CAP_MB:
                self.close(f"killed above {MEMORY_CAP_MB} MB")
            time.sleep(0.05)
