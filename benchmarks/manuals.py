"""Asks our own questions of the manuals that Debian packages, and prints how often a reply holds the evidence.

    python -m benchmarks.manuals [--folder FOLDER] [--budget 4096] [--only STYLE] [-- SERVER COMMAND]

The first run downloads the packages with `apt-get download`, so it needs Debian 12 and `apt-get update`. It leaves the
pages and questions in FOLDER/set, which `benchmarks.score` and `training.ranker` also read.
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks.corpus import Corpus, key, tokenizer
from benchmarks.driver import WEBSUM, Product
from benchmarks.quality import excerpt
from benchmarks.run import Run, printed

QUESTIONS = Path(__file__).parent / "questions/manuals.jsonl"
FOLDER = Path(tempfile.gettempdir(), "websum-manuals")
HINT = 3  # Letters of a quote that its fingerprint keeps, so that few places need hashing.


def fingerprint(quote):
    """What stands for a quote in the questions, so that no sentence of a manual is copied."""
    letters = key(quote)
    return f"{letters[:HINT]}:{len(letters)}:{hashlib.sha256(letters.encode()).hexdigest()[:12]}"


def recover(mark, letters):
    """The letters and digits of the quote that has this fingerprint, from those of its page."""
    hint, length, _ = mark.split(":")
    quotes = (letters[found.start() : found.start() + int(length)] for found in re.finditer(f"(?={hint})", letters))
    return next((quote for quote in quotes if fingerprint(quote) == mark), None)


def letters_of(html):
    return key(LexborHTMLParser(html).body.text())


def unpacked(package, folder):
    if not (folder / package).exists():
        print(f"Downloading {package}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
            subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), Path(scratch, "files")], check=True)
            Path(scratch, "files").rename(folder / package)
    return folder / package


def build_set(folder):
    """Write the pages, and the questions with their evidence. One whose evidence has left its manual is dropped."""
    pages, letters, rows = folder / "set/pages", {}, []
    pages.mkdir(parents=True, exist_ok=True)
    for row in map(json.loads, QUESTIONS.read_text(encoding="utf-8").splitlines()):
        package, _, path = row["page"].partition("/")
        name = f"{package}-{Path(path).stem.replace('.', '_')}"
        if name not in letters:
            copy = shutil.copyfile(unpacked(package, folder) / "usr/share/doc" / path, pages / f"{name}.html")
            letters[name] = letters_of(copy.read_bytes())
        needs = [list(filter(None, (recover(mark, letters[name]) for mark in need))) for need in row["needs"]]
        if all(needs):
            rows.append(row | {"page": name, "needs": needs})
        else:
            print(f"The evidence is no longer in {row['page']}: {row['question']}", file=sys.stderr)
    (folder / "set/questions.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return Corpus(folder / "set")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--budget", type=int, default=4096, help="tokens")
    parser.add_argument("--only", default="", help="pages or styles of question whose name contains this")
    parser.add_argument("server", nargs="*", default=WEBSUM, help="another server's command")
    options = parser.parse_args()
    tokenizer()
    corpus = build_set(options.folder.resolve())
    for keywords in ("own", "none"):
        figures = excerpt(Run(Product(options.server, {}), corpus, options.budget, 0, options.only, keywords))
        print(f"keywords={keywords}", printed(figures))


if __name__ == "__main__":
    main()
