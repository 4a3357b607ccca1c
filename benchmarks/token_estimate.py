"""The token estimate divided by the real count, on each page of the labelled sets and on each piece of a page."""

import argparse
import gzip
import random
from pathlib import Path
from statistics import median

from tests.vocabulary import install_vocabulary
from websum.convert import convert
from websum.core.download import Download
from websum.text.token_estimate import estimate_tokens
from websum.text.tokens import count_tokens

PIECE = 2000  # Characters: a small reply.


def ratio(text):
    return estimate_tokens(text) / count_tokens(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--limit", type=int, default=300, help="pages of each set")
    options = parser.parse_args()
    install_vocabulary()
    for folder in (options.data / name for name in ("articles", "docs", "languages", "papers", "web")):
        paths = sorted(folder.glob("pages/*.gz"))
        bodies = (
            gzip.decompress(p.read_bytes()) for p in random.Random(1).sample(paths, min(options.limit, len(paths)))
        )
        pages = [convert(Download("http://example.org/", body, "text/html; charset=utf-8")).markdown for body in bodies]
        whole = [ratio(text) for text in pages if text]
        pieces = [ratio(text[at : at + PIECE]) for text in pages for at in range(0, len(text) - PIECE, PIECE)]
        print(
            f"{folder.name}: pages={len(whole)} lowest={min(whole):.2f} median={median(whole):.2f} "
            f"pieces={len(pieces)} lowest_piece={min(pieces):.2f} pieces_under={sum(r < 1 for r in pieces)}"
        )
