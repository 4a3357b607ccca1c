"""`verify` on real sentences: each as it stands, and with one number, negation or long word changed.

The edits are made by rule, so nothing is labelled. A changed number is, where possible, another of the same passage.
"""

import argparse
import gzip
import random
import re
from collections import defaultdict
from pathlib import Path

from websum.convert import convert
from websum.core.download import Download
from websum.tools.verify.claims import Claim
from websum.tools.verify.evidence import Evidence
from websum.tools.verify.grading import grade

SETS, PAGES_PER_SET, PASSAGES_PER_PAGE = ("docs", "papers", "languages"), 8, 12
FLIPS = (
    (r"\b(not|never|nicht) |नहीं |不", ""),
    (r"\b(is|are|can|will|was)\b(?! not|[’'])", r"\1 not"),
    (r"\b(ist|wurde)\b", r"\1 nicht"),
    (" है", " नहीं है"),
    ("是", "不是"),
    (r"(?<=\w{3})d([ıi])\.$", r"mad\1."),
)


def passages(folder, rng):
    for name in SETS:
        files = sorted((folder / name / "pages").glob("*.html.gz"))
        for path in rng.sample(files, min(PAGES_PER_SET, len(files))):
            document = convert(Download("http://127.0.0.1/", gzip.decompress(path.read_bytes()), "text/html"))
            for first in rng.choices(range(1, len(document.blocks) + 1), k=PASSAGES_PER_PAGE):
                yield Evidence.of("1", document.span(first, min(first + 3, len(document.blocks))))


def edits(sentence, passage, rng):
    def replaced(found, text):
        return sentence[: found.start()] + text + sentence[found.end() :]

    if numbers := list(re.finditer(r"(?<!\[\^)(?<!\d)\d+", sentence)):  # A footnote's mark claims nothing.
        found = rng.choice(numbers)
        others = [number for number in re.findall(r"\d+", passage) if int(number) != int(found[0])]
        yield "changed_number", replaced(found, rng.choice(others or [str(int(found[0]) + 1)]))
    if long_words := list(re.finditer(r"(?<= )[a-z]{7,}(?=[ .,])", sentence)):
        yield "replaced_word", replaced(rng.choice(long_words), "pineapple")
    for pattern, replacement in FLIPS:
        if places := list(re.finditer(pattern, sentence)):
            found = rng.choice(places)
            yield "flipped_negation", replaced(found, found.expand(replacement))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, supported = random.Random(options.seed), defaultdict(list)
    for evidence in passages(options.data, rng):
        sentences = list(dict.fromkeys(statement.text for statement in evidence.statements))
        for sentence in (text for text in sentences if len(text) >= 30):
            edited = [edit for edit in edits(sentence, evidence.markdown, rng) if edit[1] not in sentences]
            for kind, text in (("unchanged", sentence), *edited):
                verdict = grade(Claim(text, ("1",)), {"1": evidence})
                supported[kind].append(verdict.is_supported)
                if supported[kind][-1] != (kind == "unchanged"):
                    print(f"{kind} graded {verdict.grade}: {text}\n  source: {[one.text for one in verdict.closest]}")
    print(*(f"{kind}_supported={sum(grades)}/{len(grades)}" for kind, grades in sorted(supported.items())))


if __name__ == "__main__":
    main()
