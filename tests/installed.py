"""The main job, through a real MCP client, with the websum of the interpreter that runs this script."""

import asyncio
import functools
import os
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mcp import Client, StdioServerParameters

import websum
from websum.core.prompt_files import load_prompt

CHECKOUT = Path(__file__).resolve().parents[1]


async def main(url, data):
    env = {**os.environ, "WEBSUM_ALLOW_PRIVATE": "127.0.0.1", "WEBSUM_DATA_DIR": data, "WEBSUM_BASE_URL": "off"}
    command = str(Path(sys.executable).with_name("websum-mcp"))
    async with Client(StdioServerParameters(command=command, args=["--tools", "all,markets"], env=env)) as client:
        result = await client.call_tool("fetch_url", {"url": url, "context": "failed job retried", "max_tokens": 300})
    text = result.content[0].text
    assert "retried up to 5 times" in text and "salted hashes" not in text, text


if __name__ == "__main__":
    package = Path(websum.__file__).parent
    assert not package.is_relative_to(CHECKOUT) and (package / "py.typed").exists()
    assert "{document}" in load_prompt("snippet_extractor")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=CHECKOUT / "examples")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        asyncio.run(main(f"http://127.0.0.1:{site.server_port}/sample.html", folder))
    print("The installed websum excerpted the sample page.")
