"""Start-up beside an empty `mcp` server, and a whole first call beside `mcp-server-fetch`, in one run."""

import argparse
import random
import shlex
import sys
from pathlib import Path
from statistics import median

from benchmarks.corpus import Corpus, tokenizer
from benchmarks.driver import WEBSUM, Product, Server

EMPTY_SERVER = """
import asyncio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, params):
    return types.ListToolsResult(tools=[])

async def main():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

asyncio.run(main())
"""


def start_up(rounds):
    products = {"websum": Product(WEBSUM, {}), "empty": Product([sys.executable, "-c", EMPTY_SERVER], {})}
    seconds = {name: [] for name in products}
    for _ in range(rounds):
        for name, product in products.items():
            with Server(product) as server:
                seconds[name].append(server.start_seconds)
    ours, empty = map(median, seconds.values())
    print(f"start_s={ours:.3f} empty_start_s={empty:.3f} ratio={ours / empty:.2f}")


def whole_calls(corpus, peer, limit):
    """Each server gets each page once, with its own default settings, after one page to warm it."""
    pages = [row["page"] for row in random.Random(0).sample(corpus.rows("truth"), limit + 1)]
    theirs = Product(shlex.split(peer), {}, fetch_tool="fetch")
    with corpus.served() as origin, Server(Product(WEBSUM, {})) as websum, Server(theirs) as other:
        pairs = [[s.wait(s.send_fetch(f"{origin}/{page}"), 300) for s in (websum, other)] for page in pages][1:]
    both = [pair for pair in pairs if not any(reply.is_error for reply in pair)]
    ours, peers = (median(pair[side].seconds * 1000 for pair in both) for side in (0, 1))
    print(f"pages={len(both)}/{len(pairs)} call_ms={ours:.0f} peer_call_ms={peers:.0f} times_faster={peers / ours:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--peer", help="the command that starts mcp-server-fetch, from an environment of its own")
    parser.add_argument("--limit", type=int, default=40)
    options = parser.parse_args()
    tokenizer()
    start_up(rounds=15)
    if options.data and options.peer:
        whole_calls(Corpus(options.data / "web"), options.peer, options.limit)
