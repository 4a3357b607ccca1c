"""Tokens sent to the model and seconds taken, when it may stop at the answer and when it reads everything.

    python -m benchmarks.model_reading --data FOLDER

The model is scripted. It quotes the labelled evidence that it is shown, abridged as the prompt asks, and says ANSWERED
when one request holds all of it. Its time is computed at 500 tokens read and 30 written a second.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import re
import tempfile
import time
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any
from unittest import mock

from benchmarks.corpus import Corpus, QuietHandler, encode, key, listening, plain, tokenizer
from benchmarks.real_model import holds_evidence
from benchmarks.roughllm import document_of
from websum import Settings, Websum
from websum.core.prompt_files import load_prompt
from websum.core.render import render_text
from websum.llm.capacity import Pace

TOKENS_A_SECOND = 500
WRITTEN_A_SECOND = 30
LONGEST_LINE = 600  # Of a longer one, only the evidence is quoted.
Row = dict[str, Any]


def abridged(quote: str) -> str:
    words = quote.split()
    return " ".join([*words[:5], "...", *words[-5:]]) if len(words) > 12 else quote


class ScriptedModel:
    def __init__(self, is_eager: bool, abridges: bool) -> None:
        self.needs: list[list[str]] = []
        self.suggestion = ""
        self.sent: list[int] = []
        self.written: list[int] = []
        self._is_eager, self._abridges = is_eager, abridges

    def say(self, prompt: str) -> str:
        self.sent.append(len(encode(prompt)))
        if not (document := document_of(prompt)):
            return self.suggestion
        lines = document.splitlines()
        keys = [key(plain(line)) for line in lines]
        ends, shown = list(accumulate(map(len, keys))), "".join(keys)

        def quoted(need: list[str]) -> str:
            for evidence in need:
                for wanted in (key(evidence), key(plain(evidence))):
                    if (at := shown.find(wanted)) >= 0:
                        held = lines[bisect_right(ends, at) : bisect_right(ends, at + len(wanted) - 1) + 1]
                        return evidence if max(map(len, held), default=0) > LONGEST_LINE else "\n".join(held)
            return ""

        quotes = [abridged(quote) if self._abridges else quote for quote in map(quoted, self.needs)]
        if not any(quotes):
            return "NONE"
        ending = ["ANSWERED"] if "ANSWERED" in prompt and (self._is_eager or all(quotes)) else []
        return "\n\n".join([*dict.fromkeys(filter(None, quotes)), *ending])

    def handler(self) -> type[QuietHandler]:
        model = self

        class Handler(QuietHandler):
            def do_GET(self) -> None:
                self.answer(200, "application/json", b'{"data": [{"id": "scripted", "max_model_len": 32768}]}')

            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                message = {"content": model.say(request["messages"][0]["content"])}
                model.written.append(len(encode(message["content"])))
                self.answer(200, "application/json", json.dumps({"choices": [{"message": message}]}).encode())

        return Handler


def computed_time() -> Any:
    answered = Pace.answered
    return mock.patch.object(
        Pace, "answered", lambda pace, tokens, *_: answered(pace, tokens, tokens / TOKENS_A_SECOND, 0, 0)
    )


async def measure(options: argparse.Namespace, corpus: Corpus, rows: list[Row], **settings: Any) -> dict[str, float]:
    model, rng, outcomes = ScriptedModel(options.eager, not options.full_quotes), random.Random(0), []
    with corpus.served() as origin, listening(model.handler()) as endpoint, computed_time():
        common = {"base_url": endpoint, "allow_private": "127.0.0.1", "store": False, "browser": "never"}
        async with Websum(Settings(**common, **settings, max_tokens=options.budget)) as web:
            for row in rows:
                other = rng.choice([each for each in corpus.rows("questions") if each["page"] != row["page"]])
                words = {"none": "", "own": row["keywords"], "wrong": other["keywords"]}
                model.needs, model.suggestion, model.sent, model.written = row["needs"], words[options.suggests], [], []
                started = time.monotonic()
                reply = await web.fetch(
                    f"{origin}/{row['page']}", context=row["question"], keywords=words[options.keywords]
                )
                text, sent, written = render_text(reply), sum(model.sent), sum(model.written)
                found = holds_evidence(text, row)
                seconds = time.monotonic() - started + sent / TOKENS_A_SECOND + written / WRITTEN_A_SECOND
                sizes = {"sent": sent, "written": written, "reply": len(encode(text))}
                outcomes.append({"seconds": seconds, "found": found} | sizes | row)
                if options.verbose and row["needs"] and (not found or sent > 4000):
                    print(f"  found={found:d} sent={sent} {row['style']} {row['page']}: {row['question']}")
    answerable = [outcome for outcome in outcomes if outcome["needs"]]
    sent = [outcome["sent"] for outcome in answerable]
    return {
        "found": mean(outcome["found"] for outcome in answerable),
        "median_sent": median(sent),
        "mean_sent": mean(sent),
        "p90_sent": quantiles(sent * 2, n=10)[-1],
        "mean_written": mean(outcome["written"] for outcome in answerable),
        "median_seconds": median(outcome["seconds"] for outcome in answerable),
        "mean_reply": mean(outcome["reply"] for outcome in answerable),
        "absent_median_sent": median([outcome["sent"] for outcome in outcomes if not outcome["needs"]] or [0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of labelled sets")
    parser.add_argument("--set", default="agent", help="a folder of --data")
    parser.add_argument("--budget", type=int, default=4096)
    parser.add_argument("--limit", type=int, default=0, help="take a seeded sample of this many questions")
    parser.add_argument("--only", default="", help="pages or question styles whose name matches this")
    parser.add_argument("--keywords", choices=("none", "own", "wrong"), default="none", help="the caller's")
    parser.add_argument("--suggests", choices=("none", "own", "wrong"), default="wrong", help="the model's keywords")
    parser.add_argument("--eager", action="store_true", help="the model says ANSWERED after any quote")
    parser.add_argument("--full-quotes", action="store_true", help="the model copies its quotes whole")
    parser.add_argument("--reading", choices=("both", "to-the-answer", "everything"), default="both")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the misses and the long readings")
    options = parser.parse_args()

    tokenizer()
    corpus = Corpus(options.data / options.set)
    rows = [row for row in corpus.rows("questions") if re.search(options.only, f"{row['page']} {row.get('style')}")]
    rows = random.Random(0).sample(rows, options.limit) if 0 < options.limit < len(rows) else rows
    rows.sort(key=lambda row: row["page"])
    with tempfile.TemporaryDirectory() as folder:
        prompt = Path(folder, "without_the_marker.md")
        prompt.write_text(re.sub(r".*ANSWERED.*\n", "", load_prompt("snippet_extractor")), encoding="utf-8")
        everything = {"prompt_file": prompt, "model_input_tokens": 10**8, "summarizer_timeout": 10**6}
        for name, settings in {"to-the-answer": {}, "everything": everything}.items():
            if options.reading in ("both", name):
                figures = asyncio.run(measure(options, corpus, rows, **settings))
                print(name, *(f"{label}={value:.{3 if value < 10 else 0}f}" for label, value in figures.items()))


if __name__ == "__main__":
    main()
