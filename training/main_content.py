"""Trains the main-content classifier, or scores that training cross-validated by site.

    python -m training.main_content DATA_FOLDER              # writes websum/convert/html/content/weights.json
    python -m training.main_content DATA_FOLDER --folds 5    # prints the figures, and writes nothing

DATA_FOLDER holds truth.jsonl.gz (page, type, text) and pages/PAGE.html.gz. Needs lightgbm and scikit-learn.
"""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.corpus import Corpus, plain, precision_recall
from training.examples import Example, fold_of, read_example
from training.fitting import fit
from websum.convert.html import convert_html
from websum.convert.html.content.features import IN_THE_PAGES_LANGUAGE
from websum.convert.html.content.model import WEIGHTS_FILE, Classifier
from websum.core.document import View


def cross_validate(corpus: Corpus, examples: list[Example], folds: int) -> dict[str, float]:
    """Every page is converted for real, by a model that saw nothing of its site."""
    scores = defaultdict(list)
    for fold in range(folds):
        weights = fit([example for example in examples if fold_of(example.site, folds) != fold])
        # With no word of the text known to it, the model is where it would be on a page in another language.
        wordless = weights | {"cues": weights["cues"] | {kind: {} for kind in IN_THE_PAGES_LANGUAGE}}
        models = {"": Classifier(weights), "_unknown_language": Classifier(wordless)}
        for example in examples:
            if fold_of(example.site, folds) != fold:
                continue
            for suffix, model in models.items():
                page = convert_html(_html(corpus, example.row), "http://localhost/page", View(), model=model)
                precision, recall = precision_recall(plain(page.text), example.row["text"])
                f1 = 2 * precision * recall / (precision + recall) if recall else 0
                for name, value in (("f1", f1), ("recall", recall), ("half_lost", recall < 0.5)):
                    scores[name + suffix].append(value)
                if not suffix:
                    scores[f"f1_{example.row['type']}"].append(f1)
    return {name: round(mean(values), 4) for name, values in sorted(scores.items())}


def as_readable_json(weights: dict[str, Any]) -> str:
    """One word or one tree to a line."""
    cues = json.dumps(weights["cues"], indent=0, ensure_ascii=False)
    forests = (f'"{name}": [\n' + ",\n".join(map(json.dumps, weights[name])) + "\n]" for name in ("first", "second"))
    return f'{{\n"cues": {cues},\n' + ",\n".join(forests) + "\n}\n"


def _html(corpus: Corpus, row: dict[str, Any]) -> str:
    return (corpus.page(row["page"]) or b"").decode(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int, default=0)
    arguments = parser.parse_args()
    corpus = Corpus(arguments.data)
    examples = [read_example(row, _html(corpus, row)) for row in corpus.rows("truth")]
    if arguments.folds:
        print(json.dumps(cross_validate(corpus, examples, arguments.folds), indent=2))
    else:
        WEIGHTS_FILE.write_text(as_readable_json(fit(examples)), encoding="utf-8")


if __name__ == "__main__":
    main()
