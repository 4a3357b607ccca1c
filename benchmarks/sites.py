"""Questions that are put to a whole manual, which is served on loopback at the pace of a real host.

    python -m benchmarks.sites [--set training_sites] [--start guess] [--keywords none] [-- SERVER COMMAND]

Like `benchmarks.manuals`, the first run downloads Debian's packages. Each question starts with nothing cached.
"""

import argparse
import contextlib
import json
import mimetypes
import re
import sys
import time
from pathlib import Path
from statistics import mean
from urllib.parse import unquote, urlsplit

from benchmarks.corpus import QuietHandler, listening, read, tokenizer
from benchmarks.driver import WEBSUM, Product, Server
from benchmarks.manuals import FOLDER, letters_of, recover, unpacked
from benchmarks.quality import evidence
from benchmarks.run import printed

QUESTIONS = Path(__file__).parent / "questions"
PREFIX = "/en/stable/"
ROUND_TRIP_SECONDS = 0.08


@contextlib.contextmanager
def served(folder, round_trip=ROUND_TRIP_SECONDS):
    """Yield the home page's URL, on a port of its own so that nothing is cached, and the paths that are asked for."""
    asked = []

    class Handler(QuietHandler):
        def do_GET(self):
            time.sleep(round_trip)
            asked.append(path := unquote(urlsplit(self.path).path))
            file = folder / path.removeprefix(PREFIX)
            is_inside = path.startswith(PREFIX) and ".." not in path and "//" not in path
            file = file / "index.html" if is_inside and file.is_dir() else file
            if path == "/":
                self.answer(302, "text/plain", b"", Location=PREFIX)
            elif not is_inside or (body := read(file)) is None:
                self.answer(404, "text/html", b"<!DOCTYPE html><title>Not Found</title><h1>Not Found</h1>")
            else:
                self.answer(200, mimetypes.guess_type(file.name)[0] or "application/octet-stream", body)

    with listening(Handler) as origin:
        yield origin + PREFIX, asked


def questions(downloads, name):
    """Yield each question with its manual's folder and its evidence, unless that has left the manual."""
    for row in map(json.loads, (QUESTIONS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()):
        package, _, path = row["site"].partition("/")
        folder = unpacked(package, downloads) / "usr/share/doc" / path
        letters = " ".join(letters_of(read(folder / page) or b"") for page in row["pages"])
        needs = [list(filter(None, (recover(mark, letters) for mark in need))) for need in row["needs"]]
        if all(needs):
            yield row | {"folder": folder, "needs": needs}
        else:
            print(f"The evidence is no longer in {row['site']}: {row['question']}", file=sys.stderr)


def guessed_path(row):
    """An address that an agent might guess from the first keyword. No manual has it."""
    return "guide/" + "-".join(re.findall(r"[a-z0-9]+", row["keywords"].split(",")[0].lower())) + ".html"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--set", choices=("sites", "training_sites"), default="sites")
    parser.add_argument("--budget", type=int, default=4096, help="tokens")
    parser.add_argument("--start", choices=("home", "guess"), default="home", help="the URL that is given")
    parser.add_argument("--keywords", choices=("own", "none"), default="own")
    parser.add_argument("server", nargs="*", default=WEBSUM, help="another server's command")
    options = parser.parse_args()
    tokenizer()
    options.folder.mkdir(parents=True, exist_ok=True)
    rows, replies, requests = list(questions(options.folder.resolve(), options.set)), [], []
    with Server(Product(options.server, {}), MAX_TOKENS=str(options.budget)) as server:
        for row in rows:
            with served(row["folder"]) as (home, asked):
                url = home + (guessed_path(row) if options.start == "guess" else row.get("home", ""))
                arguments = {"keywords": row["keywords"]} if options.keywords == "own" else {}
                replies.append(server.wait(server.send_fetch(url, row["question"], **arguments), 120))
                requests.append(len(asked))
    print(printed(evidence(options.budget, rows, replies, "Not found on this site") | {"requests": mean(requests)}))


if __name__ == "__main__":
    main()
