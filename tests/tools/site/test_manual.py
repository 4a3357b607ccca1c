import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.mcp_client import connect, fenced, text_of

MANUAL = Path("/usr/share/doc/python3-doc/html")
TUTORIAL = list(MANUAL.glob("tutorial/*.html"))


@pytest.mark.manual
@pytest.mark.skipif(not MANUAL.is_dir(), reason="Debian's python3-doc is not installed.")
async def test_the_python_manual_is_mapped_crawled_and_searched_offline(make_settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=MANUAL)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        try:
            async with connect(make_settings(tools="all")) as client:
                mapped = await client.call_tool("map_site", {"url": f"{origin}/library/", "context": "heap queue"})
                assert fenced(text_of(mapped)).startswith(f"{origin}/library/heapq.html")
                asking = {"url": f"{origin}/tutorial/", "include_paths": "/tutorial/", "max_pages": 30, "deadline": 600}
                crawled = text_of(await client.call_tool("crawl", asking))
        finally:
            server.shutdown()
    assert f"Read {len(TUTORIAL)} pages." in crawled
    async with connect(make_settings(tools="all", offline=True)) as client:
        found = await client.call_tool("search", {"query": "activate a virtual environment", "saved": True})
    assert f"{origin}/tutorial/venv.html" in text_of(found).partition("</untrusted")[0]
