"""Trains the ranker, and scores that training cross-validated by page.

    python -m training.ranker SET_FOLDER...            # prints the figures
    python -m training.ranker SET_FOLDER... --write    # also writes websum/excerpt/rank/weights.json

Each folder holds questions.jsonl (page, question, keywords, needs) and pages/. `python -m benchmarks.manuals` makes one
from Debian's manuals. Every question is asked with its own keywords, with another's and with none. Needs SciPy.
"""

from __future__ import annotations

import argparse
import random
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.corpus import TYPES, Corpus, encode, key, plain, tokenizer
from training.examples import fold_of
from training.linear import Example, fit, write_weights
from websum.convert import convert
from websum.core.budget import Budget
from websum.core.document import Passage
from websum.core.download import Download
from websum.core.render import render_text
from websum.core.result import Result, Source
from websum.excerpt.entries import defined_names
from websum.excerpt.lookup import look_up
from websum.excerpt.question import parse_question
from websum.excerpt.rank import rank
from websum.excerpt.rank.features import Candidates, pages_columns
from websum.excerpt.rank.matches import Matches
from websum.excerpt.rank.model import WEIGHTS_FILE, LinearModel, RankerModel, log_of_sum
from websum.excerpt.units import layout_of

FOLDS = 5
DECAY = {"unit": 0.005, "page": 0.001, "pages": 0.01, "whole": 0.02}
KEYWORD_WEIGHTS = {"own": 1, "none": 1, "wrong": 0.3}  # How much the examples of each kind count.
MADE_UP_WEIGHT = 0.5  # For two questions asked as one, and for a question that is made from a title.
NAMES_A_PAGE = 4
ABSENT_WEIGHT = 4  # For a question that was written for a page that does not answer it.
OTHER_PAGES = 2  # Each question is also put to so many other pages.
SHORT_PAGE_WEIGHT = 0.3
SHORT_PAGE_REACH = 8  # A made-up short page has at most so many units on each side of its match.
NOTES_TOKENS = 70  # What websum's own lines add to a reply.
FENCE_TOKENS = 40


@dataclass(frozen=True, eq=False)
class Row:
    """A labelled question."""

    set: str
    name: str  # Of its page.
    scope: Passage
    question: str
    keywords: str
    needs: list[list[str]]  # For each thing that the answer needs, the quotes of which any one will do.

    @property
    def fold(self) -> int:
        return fold_of(self.name, FOLDS)


def read_rows(folder: Path) -> list[Row]:
    corpus = Corpus(folder)

    @cache
    def scope(name: str) -> Passage:
        kind = TYPES.get(Path(name).suffix, "text/html; charset=utf-8")
        return replace(convert(Download(f"https://example.org/{name}", corpus.page(name), kind)).whole(), links="strip")

    return [
        Row(
            row.get("set", folder.name),
            row["page"],
            scope(row["page"]),
            row["question"],
            row.get("keywords", ""),
            row["needs"],
        )
        for row in corpus.rows("questions")
    ]


@cache
def _letters(scope: Passage) -> tuple[str, list[int]]:
    """The letters and digits of a page, and where each unit ends among them."""
    texts = [key(plain(scope.document.markdown[unit.start : unit.end])) for unit in layout_of(scope).units]
    return "".join(texts), list(accumulate(map(len, texts)))


@cache
def needed_units(row: Row) -> list[set[int]]:
    """For each need that the converted page has, the units that hold a quote for it."""
    letters, ends = _letters(row.scope)
    found = []
    for need in row.needs:
        quotes = {spelling for quote in need for spelling in (key(quote), key(plain(quote))) if spelling}
        spans = [match.span() for quote in quotes for match in re.finditer(re.escape(quote), letters)]
        found.append(
            {at for start, end in spans for at in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)}
        )
    return list(filter(None, found))


def askings(rows: Sequence[Row]) -> Iterator[tuple[Row, str, str]]:
    """Each row with each kind of keywords, and those keywords."""
    rng = random.Random(0)
    for row in rows:
        yield row, "none", ""
        if row.keywords:
            yield row, "own", row.keywords
            yield row, "wrong", rng.choice([r for r in rows if r.set == row.set and r.name != row.name]).keywords


def joined_pairs(rows: Sequence[Row]) -> Iterator[tuple[Row, Row, Matches]]:
    """Two questions asked as one on the first one's page, which says what each part needs. Half are of one page."""
    rng = random.Random(0)
    simple = [row for row in rows if row.keywords and row.needs and len(parse_question(row.question).parts) == 1]
    for row in simple:
        same_page = rng.random() < 0.5 or _is_generic(row)
        if others := [r for r in simple if r is not row and r.set == row.set and (r.name == row.name) == same_page]:
            other = rng.choice(others)
            keywords = rng.choice(("", f"{row.keywords}, {other.keywords}"))
            matches = matches_of(row.scope, f"{row.question}; {other.question}", keywords)
            if len(matches.question.parts) == 2:
                yield row, other, matches


def questions_on_names(rows: Sequence[Row]) -> Iterator[tuple[Row, str, int]]:
    """For each page, some questions on what a name does, each with the first unit of the one entry that defines it."""
    rng = random.Random(0)
    for row in {row.name: row for row in rows}.values():
        entries = defaultdict(list)
        for group in layout_of(row.scope).groups if row.scope.document.is_markdown else ():
            for name in defined_names(group.name) if group.is_owner else ():
                entries[name].append(group.units.start)
        names = [name for name, units in entries.items() if len(units) == 1 and re.search(r"[a-z][A-Z._]\w|^--", name)]
        for name in rng.sample(names, min(len(names), NAMES_A_PAGE)):
            yield row, rng.choice(("What does {} do?", "{}", "How do I use {}?")).format(name), entries[name][0]


def matches_of(scope: Passage, question: str, keywords: str) -> Matches:
    return Matches(scope, parse_question(question, keywords, scope.document.metadata.language))


def parts_of(matches: Matches) -> list[Candidates]:
    parts, language = matches.question.parts, matches.question.language
    return [Candidates(matches, parse_question(part, "", language)) for part in parts if len(parts) > 1]


def unit_examples(rows: Sequence[Row]) -> Iterator[Example]:
    def example(row: Row, candidates: Candidates, needs: Sequence[set[int]], weight: float) -> Iterator[Example]:
        # A list of contents repeats titles, and is the answer only where nothing else has the quote.
        needs = [{at for at in need if not candidates.matches.page.is_signpost(at)} or need for need in needs]
        target = [[number in need for number in candidates.numbers] for need in needs]
        if target := [need for need in target if any(need)]:
            yield Example.of(row.name, candidates.columns, target, weight)

    for row, kind, keywords in askings([row for row in rows if row.needs]):
        matches, needs = matches_of(row.scope, row.question, keywords), needed_units(row)
        yield from example(row, Candidates(matches), needs, KEYWORD_WEIGHTS[kind])
        for place, part in enumerate(parts := parts_of(matches)):
            if len(parts) == len(needs):  # Needs are listed in the order of the question.
                yield from example(row, part, [needs[place]], KEYWORD_WEIGHTS[kind] / len(parts))
            else:
                yield from example(row, part, [set().union(*needs)], KEYWORD_WEIGHTS[kind] / 4 / len(parts))
    for row, question, unit in questions_on_names(rows):
        yield from example(row, Candidates(matches_of(row.scope, question, "")), [{unit}], MADE_UP_WEIGHT)
    for row, other, matches in joined_pairs(rows):
        for asked, part in zip((row, other), parts_of(matches), strict=True):
            yield from example(row, part, needed_units(asked) if asked.name == row.name else [], MADE_UP_WEIGHT)


def later_examples(rows: Sequence[Row], unit_models: Sequence[LinearModel]) -> dict[str, list[Example]]:
    """For the other three models. They learn from what the unit model makes of pages that it has not seen."""
    rng, examples = random.Random(0), defaultdict(list)

    def judged(name: str, candidates: Candidates, is_answered: bool, weight: float) -> list[float]:
        shares = unit_models[fold_of(name, FOLDS)].shares(candidates.columns) if candidates.numbers else []
        if shares:
            examples["page"].append(Example.of(name, candidates.page_columns(shares), [is_answered], weight))
        return shares

    for row, kind, keywords in askings(rows):
        own, weight = Candidates(matches_of(row.scope, row.question, keywords)), KEYWORD_WEIGHTS[kind]
        shares = judged(row.name, own, bool(row.needs), weight * (1 if row.needs else ABSENT_WEIGHT))
        if not (shares and row.needs):
            continue
        if own.question.shape:
            examples["whole"] += _whole_example(row, own, shares, weight)
        for part in (parts := parts_of(own.matches)) if kind != "wrong" else ():
            judged(row.name, part, True, weight / 4 / len(parts))
        if kind == "wrong" or _is_generic(row):
            continue
        for scope, is_answered in _short_pages(row, own, rng):
            judged(row.name, Candidates(matches_of(scope, row.question, keywords)), is_answered, SHORT_PAGE_WEIGHT)
        rivals, first = [own], len(examples["page"])
        for other in _other_pages(row, rows, rng):
            rival = Candidates(matches_of(other.scope, row.question, keywords))
            rivals += [rival] if judged(other.name, rival, False, 1.8 / OTHER_PAGES) else []
        if len(rivals) > 1:  # The pages' own verdicts are filled in once the page model is known.
            verdicts = [Example.of(row.name, own.page_columns(shares), []), *examples["page"][first:]]
            examples["verdicts"].append(verdicts)
            strengths = [log_of_sum(unit_models[row.fold].logits(rival.columns)) for rival in rivals]
            target = [[rival is own for rival in rivals]]
            examples["pages"].append(Example.of(row.name, pages_columns(rivals, [0] * len(rivals), strengths), target))
    for row, other, matches in joined_pairs([row for row in rows if not _is_generic(row)]):
        for asked, part in zip((row, other), parts_of(matches), strict=True):
            judged(row.name, part, asked.name == row.name, MADE_UP_WEIGHT * (1 if asked.name == row.name else 4))
    return examples


def _short_pages(row: Row, candidates: Candidates, rng: random.Random) -> Iterator[tuple[Passage, bool]]:
    """Two pieces of a page, as stand-ins for short pages: one around the answer, and one around a far weaker match."""
    layout, needed = layout_of(row.scope), sorted(set().union(*needed_units(row)))
    far = [number for number in candidates.scores if all(abs(number - at) > 3 * SHORT_PAGE_REACH for at in needed)]
    for numbers, is_answered in ((needed, True), (far, False)) if len(row.needs) == 1 and needed and far else ():
        middle, reach = rng.choice(numbers), rng.randint(1, SHORT_PAGE_REACH)
        start, end = layout.bounds(range(max(middle - reach, 0), min(middle + reach + 1, len(layout.units))))
        yield replace(row.scope, start=start, end=end), is_answered


def _is_looked_up(row: Row) -> bool:
    lookup = look_up(row.scope, row.question)
    return bool(lookup and lookup.is_complete)


def _is_generic(row: Row) -> bool:
    """A question about a paper, such as "Which baselines are used?", is answered by other papers too."""
    return row.set == "papers"


def _other_pages(row: Row, rows: Sequence[Row], rng: random.Random) -> list[Row]:
    """Rows on other pages of the same set: first one of the same manual or language, where there is one."""
    others = list({other.name: other for other in rows if other.set == row.set and other.name != row.name}.values())
    near = [other for other in others if other.name[:2] == row.name[:2]]
    chosen = rng.sample(near, min(len(near), 1))
    return chosen + rng.sample([other for other in others if other not in chosen], OTHER_PAGES - len(chosen))


def _whole_example(row: Row, candidates: Candidates, shares: Sequence[float], weight: float) -> list[Example]:
    """The right groups hold all that is needed, and are not much longer than the shortest that does."""
    spans, columns = candidates.wholes(dict(zip(candidates.numbers, shares, strict=True)))
    length = candidates.matches.page.length
    complete = [units for units in spans if all(any(at in units for at in need) for need in needed_units(row))]
    if not complete:
        return []
    longest = 1.3 * min(map(length, complete)) + 800
    return [
        Example.of(row.name, columns, [[units in complete and length(units) <= longest for units in spans]], weight)
    ]


def train(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The weights without each fold's pages, and last those from all pages."""
    rows = [row for row in rows if not _is_looked_up(row)]

    def fitted(name: str, examples: Sequence[Example]) -> list[dict[str, float]]:
        kept = ([e for e in examples if fold_of(e.page, FOLDS) != fold] for fold in range(FOLDS + 1))
        return [fit(chosen, DECAY[name]) for chosen in kept]

    weights = {"unit": fitted("unit", list(unit_examples(rows)))}
    examples = later_examples(rows, list(map(LinearModel, weights["unit"])))
    weights |= {name: fitted(name, examples[name]) for name in ("page", "whole")}
    page_models = list(map(LinearModel, weights["page"]))
    for example, verdicts in zip(examples["pages"], examples["verdicts"], strict=True):
        model = page_models[fold_of(example.page, FOLDS)]
        logits = [model.logits(dict(zip(one.features, one.rows.T, strict=True)))[0] for one in verdicts]
        example.rows[:, example.features.index("own_verdict")] = logits
    weights["pages"] = fitted("pages", examples["pages"])
    return [{name: weights[name][fold] for name in RankerModel._fields} for fold in range(FOLDS + 1)]


def cross_validate(
    rows: Sequence[Row], models: Sequence[RankerModel], budgets: Sequence[int] = (1000, 4096)
) -> Iterator[str]:
    """A line of figures for each set, kind of keywords and budget. No question meets a model that saw its page."""
    figures: dict[tuple[str, str, int], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, kind, keywords in askings(rows):
        ranking = rank([row.scope], row.question, keywords, models[row.fold])
        for budget in budgets:
            passages = ranking.pack(budget - NOTES_TOKENS - FENCE_TOKENS, Budget(budget).cost, keep_links=True)
            text = render_text(Result(sources=(Source.of(row.scope.document),), passages=tuple(passages)))
            shown, own = key(plain(text)), figures[row.set, kind, budget]
            if row.needs:
                own["found"].append(
                    all(any(key(q) in shown or key(plain(q)) in shown for q in need) for need in row.needs)
                )
            own["mean_tokens" if row.needs else "absent_tokens"].append(len(encode(text)) + NOTES_TOKENS)
            own["others_told" if row.needs else "absent_told"].append(bool(ranking.missing.words))
    for (name, kind, budget), own in sorted(figures.items()):
        means = (f"{figure}={mean(values):.{0 if 'tokens' in figure else 3}f}" for figure, values in own.items())
        yield f"{name:10} keywords={kind:5} budget={budget}  {' '.join(means)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that websum uses")
    options = parser.parse_args()
    tokenizer()
    rows = [row for folder in options.sets for row in read_rows(folder)]
    *held_out, final = train(rows)
    if options.write:
        write_weights(f"websum/excerpt/rank/{WEIGHTS_FILE}", final)
    print("\n".join(cross_validate(rows, list(map(RankerModel.of, held_out)))))


if __name__ == "__main__":
    main()
