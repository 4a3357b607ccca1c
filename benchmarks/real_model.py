"""What a real chat model finds, beside the built-in ranker alone, on a sample of labelled questions.

    python -m benchmarks.real_model --data FOLDER --server http://127.0.0.1:8080/v1

The model has no deadline, so the result does not depend on the machine's speed.
"""

from __future__ import annotations

import argparse
import asyncio
import random
from pathlib import Path
from typing import Any

from benchmarks.corpus import Corpus, encode, key, plain, tokenizer
from websum import Settings, Websum
from websum.core.render import render_text


def holds_evidence(reply: str, row: dict[str, Any]) -> bool:
    shown = key(plain(reply))
    return all(any(key(quote) in shown or key(plain(quote)) in shown for quote in need) for need in row["needs"])


async def compare(options: argparse.Namespace, corpus: Corpus, rows: list[dict[str, Any]]) -> None:
    common = {"allow_private": "127.0.0.1", "store": False, "browser": "never", "max_tokens": options.budget}
    model = {"base_url": options.server, "summarizer_timeout": 10**6, "model_input_tokens": options.input_tokens}
    found = {"ranker": 0, "model": 0}
    with corpus.served() as origin:
        async with Websum(Settings(**common)) as alone, Websum(Settings(**common, **model)) as helped:
            for done, row in enumerate(rows, 1):
                for name, web in {"ranker": alone, "model": helped}.items():
                    reply = await web.fetch(f"{origin}/{row['page']}", context=row["question"])
                    found[name] += holds_evidence(text := render_text(reply), row)
                    print(
                        f"{name}: found {found[name]} of {done}, {len(encode(text))} tokens.", *reply.notes, flush=True
                    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of labelled sets")
    parser.add_argument("--set", default="agent", help="a folder of --data")
    parser.add_argument("--server", required=True, help="the model's base URL")
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--input-tokens", type=int, default=1500, help="the most that the model reads")
    parser.add_argument("--limit", type=int, default=20, help="the size of the seeded sample")
    options = parser.parse_args()

    tokenizer()
    corpus = Corpus(options.data / options.set)
    rows = random.Random(0).sample([row for row in corpus.rows("questions") if row["needs"]], options.limit)
    asyncio.run(compare(options, corpus, rows))


if __name__ == "__main__":
    main()
