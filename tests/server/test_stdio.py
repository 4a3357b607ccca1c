import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.mcp_client import SCRIPTS, connect_stdio, text_of


def test_the_oldest_protocol_with_nothing_else_on_stdout(site):
    """This is how llama.cpp's server calls it."""
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "fetch_url", "arguments": {"url": site.add("/", "<p>A heron.</p>")}}
    command = [SCRIPTS / "websum", "serve", "-v", "--allow-private", "127.0.0.1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["protocolVersion"] == "2024-11-05"
        send(method="notifications/initialized")
        assert "A heron." in send(id=2, method="tools/call", params=call)["content"][0]["text"]
        server.stdin.close()
        assert server.stdout.read() == "" and server.wait(60) == 0


def test_a_bad_setting_stops_start_up_with_one_line():
    env = {**os.environ, "WEBSUM_MAX_TOKENS": "lots"}
    done = subprocess.run([SCRIPTS / "websum-mcp"], env=env, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and "MAX_TOKENS" in done.stderr


async def test_flags_reach_the_tools(site):
    async with connect_stdio("--tools", "fetch_url", "--tools", "status", "--blocked-domains", "127.0.0.1") as client:
        assert len((await client.list_tools()).tools) == 2
        assert "BLOCKED_DOMAINS" in text_of(await client.call_tool("fetch_url", {"url": site.origin}))
    assert not site.requests


def test_start_up_imports_nothing_heavy():
    script = "import sys, websum.cli.serve, websum.server.app as s; s.create_server();print(*sys.modules)"
    env = {**os.environ, "BASE_URL": "127.0.0.1:9"}
    loaded = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True).stdout
    heavy = {
        "openai",
        "tiktoken",
        "bs4",
        "selectolax",
        "playwright",
        "torch",
        "ddgs",
        "sqlite3",
        "websum.tools.markets",
    }
    assert "mcp" in loaded.split() and not heavy & set(loaded.split())


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_while_stdin_stays_open(number):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([SCRIPTS / "websum-mcp"], text=True, **pipes) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        server.stdout.readline()
        server.send_signal(number)
        assert server.wait(30) == -number and server.stderr.read() == ""


def test_sigterm_stops_it_as_a_containers_first_process():
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"], capture_output=True).returncode:
        pytest.skip("needs a PID namespace")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([*container, SCRIPTS / "websum-mcp"], text=True, **pipes) as outer:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=outer.stdin, flush=True)
        outer.stdout.readline()
        os.kill(int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()), signal.SIGTERM)
        assert outer.wait(30) == 128 + signal.SIGTERM
