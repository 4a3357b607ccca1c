"""How well quotes are located, and what the ranker's part in a reply saves when the model picks badly.

python -m benchmarks.quotes DATA
"""

import difflib
import random
import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.corpus import Corpus, key, plain, tokenizer
from benchmarks.model_reading import abridged
from websum.convert import convert, markdown_document
from websum.core.budget import Budget
from websum.core.document import Passage
from websum.core.download import Download
from websum.excerpt.choice import Choice
from websum.excerpt.entries import entry_around
from websum.excerpt.model.quotes import PassageFinder
from websum.excerpt.rank import rank
from websum.text import tokens
from websum.text.links import strip_links

BUDGET = 4096
QUOTES_A_PAGE = 15


def documents(corpus):
    names = dict.fromkeys(row["page"] for row in corpus.rows("questions"))
    return {name: convert(Download(f"https://example.com/{name}", corpus.page(name), "text/html")) for name in names}


def paragraphs(document):
    blocks = (block for block in document.blocks if block.kind == "paragraph" and block.end - block.start > 120)
    return [Passage(document, block.start, block.end, "strip") for block in blocks]


def with_slips(text, rng):
    """Without markup, and with one word in ten dropped, replaced or added."""
    gap = " " if text.count(" ") > len(text) / 15 else ""
    text = re.sub(r"[*`\\]", "", text)
    words = text.split() if gap else list(text)
    return gap.join(rng.choice(["", "某", f"{word} 某"]) if rng.random() < 0.1 else word for word in words)


def locating(pages):
    rng, outcomes = random.Random(0), defaultdict(list)
    everything = [passage for document in pages.values() for passage in paragraphs(document)]
    for document in pages.values():
        finder, own, page_key = PassageFinder([document.whole()]), paragraphs(document), key(plain(document.markdown))
        for passage in rng.sample(own, min(QUOTES_A_PAGE, len(own))):
            quotes = {"exact": passage.text, "slips": with_slips(passage.text, rng), "abridged": abridged(passage.text)}
            for name, quote in quotes.items():
                shown = "".join(key(strip_links(entry_around(span, 0).passage.text)) for span in finder.find(quote))
                outcomes[f"{name}_whole"].append(key(passage.text) in shown)
                outcomes[f"{name}_any"].append(bool(shown))
        foreign = [passage.text for passage in rng.sample(everything, QUOTES_A_PAGE)]
        outcomes["foreign_accepted"] += [bool(finder.find(text)) for text in foreign if key(text) not in page_key]
    return {name: round(mean(results), 3) for name, results in outcomes.items()} | {"n": len(outcomes["exact_any"])}


def filling(corpus, pages):
    """The model picks one paragraph at random."""
    rng, cost, found, sizes = random.Random(0), Budget(BUDGET).cost, defaultdict(list), defaultdict(list)
    for row in corpus.rows("questions"):
        document = pages[row["page"]]
        ranking = rank([Passage(document, 0, len(document.markdown), "strip")], row["question"])
        picks = (rng.choice(paragraphs(document) or [document.span(1, 1)]),)
        policies = {
            "model_alone": ranking.pack(BUDGET, cost, first=picks, fill=False),
            "filled": Choice(ranking, "", picks=picks).pack(BUDGET, cost),
        }
        for name, passages in policies.items():
            shown = key(plain("\n".join(passage.text for passage in passages)))
            found[name].append(all(any(key(quote) in shown for quote in need) for need in row["needs"]))
            sizes[name].append(sum(map(cost, passages)))
    return {name: f"found {mean(found[name]):.2f} in {mean(sizes[name]):.0f} tokens" for name in found}


def scaling():
    """CPU seconds on a page of two words in random order, the worst case for an index, with a tenth of it quoted."""
    for size in (5_000, 50_000, 500_000):
        words = random.Random(0).choices(["ebb", "flow"], k=size)
        document, quote = markdown_document("https://example.com", " ".join(words)), words[size // 2 :][: size // 10]
        started = time.process_time()
        assert PassageFinder([document.whole()]).find(" ".join(quote))
        print(f"{size} words: {time.process_time() - started:.2f} s", end="")
        if size <= 5_000:
            started = time.process_time()
            difflib.SequenceMatcher(None, words, quote, autojunk=False).find_longest_match()
            print(f" (difflib: {time.process_time() - started:.2f} s)", end="")
        print()


def main(data):
    tokenizer()
    tokens.wait_until_exact(60)
    for name in ("docs", "papers", "languages"):
        corpus = Corpus(data / name)
        pages = documents(corpus)
        print(name, locating(pages), filling(corpus, pages), sep="\n  ")
    scaling()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
