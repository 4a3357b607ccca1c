"""Where else an answer may be: in what did not fit, in the next best sections, or on a page that this one links to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import unquote

from websum.core.document import Link, Passage
from websum.excerpt.rank.bm25 import rank_texts
from websum.excerpt.rank.index import TextIndex
from websum.excerpt.rank.question import Term
from websum.text.links import inline_links

if TYPE_CHECKING:
    from websum.excerpt.rank.ranking import Ranking

_NEXT_BEST = 0.25  # Of the best score.
_UNITS_TRIED = 60
_NEAR_ITS_HEADING = 3  # Units. A hit further down is named by its own block, which a reader would not soon reach.
_LINK_COVERS, _BETTER = 0.45, 0.1  # Shares of the question.
_LABEL_COVERS = 0.6
_RIVAL_LINK = 0.6
_MOST_LINKS_READ, _LONGEST_LABEL = 20_000, 200
_WORD = re.compile(r"\w")
_OPENS_ITEM = re.compile(r"[ >]*(?:[-*+|]|\d+[.)]) [*`]*\Z")


def next_best(ranking: Ranking, shown: Sequence[Passage]) -> Iterator[tuple[int, str]]:
    """The block number and name of each section with a good match, of which nothing is shown. For one scope."""
    candidates, scores, order = ranking.candidates, ranking.scores[0], ranking.orders[0]
    page, named = candidates.pages[0], set()
    for number in order[:_UNITS_TRIED] if not ranking.is_looked_up else ():
        if scores[number] < _NEXT_BEST * scores[order[0]]:
            return
        group = next((page.groups[at] for at in page.groups_around(number) if page.groups[at].is_titled), None)
        if not group or group.name in named or number in page.signposts:
            continue
        section = candidates.span(group.units)
        if not any(passage.start < section.end and section.start < passage.end for passage in shown):
            named.add(group.name)
            is_near = number - group.units.start < _NEAR_ITS_HEADING
            # A key or a method's name says little without the one above it.
            name = " > ".join(section.headings[-2:]) if section.document.syntax else group.name
            yield section.first if is_near else page.units[number].block, name


def not_shown(wanted: Sequence[Passage], shown: Sequence[Passage]) -> list[Passage]:
    """The pieces of `wanted` that hold words and are in none of `shown`, in the order in which they are wanted."""
    pieces, shown = [], sorted(shown, key=lambda passage: passage.start)
    for whole in wanted:
        start = whole.start
        for other in shown:
            if other.document is whole.document and other.start < whole.end and start < other.end:
                pieces.append(replace(whole, start=start, end=other.start))
                start = other.end
        pieces.append(replace(whole, start=start))
    return [piece for piece in pieces if _WORD.search(piece.document.markdown, piece.start, piece.end)]


def points_elsewhere(hit: Passage, weights: Mapping[Term, float]) -> bool:
    """Whether it is part of an index, or matches by the label of a link, and so is of no use without the targets."""
    document = hit.document
    text = document.markdown[hit.start : hit.end]
    if not document.is_markdown or document.blocks[hit.last - 1].kind == "code":
        return False
    links = [link for link in inline_links(text) if text[link.start] != "!" and _leaves(link.target, document.url)]
    # As in a table of properties, each of whose names leads to a glossary.
    links = [link for link in links if not text[link.label_start : link.label_end].endswith(":")]
    opening = sum(bool(_OPENS_ITEM.match(text, text.rfind("\n", 0, link.start) + 1, link.start)) for link in links)
    if 2 * opening > text.count("\n") - 3 and opening:
        return True
    labels = [text[link.label_start : link.label_end] for link in links]
    return bool(links) and max(_shares(labels, weights)) >= _LABEL_COVERS


def better_links(ranking: Ranking, links: Sequence[Link], url: str) -> list[Link]:
    """The links that hold more of the question than the text does, or hold what it lacks. The best comes first."""
    labelled = sorted(links[:_MOST_LINKS_READ], key=lambda link: not link.text)
    links = list({link.url: link for link in reversed(labelled) if _leaves(link.url, url)}.values())[::-1]
    if not links or not ranking.weights:
        return []
    texts = [f"{link.text[:_LONGEST_LABEL]} {_last_step(link.url)}" for link in links]
    least = max(_LINK_COVERS, ranking.coverage + _BETTER)
    is_better = [share >= least for share in _shares(texts, ranking.weights)]
    for word in ranking.missing.words if ranking.missing.is_decisive else ():
        is_better = [was or share == 1 for was, share in zip(is_better, _shares(texts, {Term(word): 1}), strict=True)]
    if not any(is_better):
        return []
    scores = rank_texts(texts, ranking.question, ranking.keywords)
    order = sorted((number for number in range(len(links)) if is_better[number]), key=lambda number: -scores[number])
    return [links[number] for number in order if scores[number] >= _RIVAL_LINK * scores[order[0]]]


def links_can_be_better(ranking: Ranking) -> bool:
    """Spares reading a page's links when its text holds nearly all of the question."""
    return not ranking.lookups and (ranking.missing.is_decisive or ranking.coverage + _BETTER < 1)


def _shares(texts: Sequence[str], weights: Mapping[Term, float]) -> list[float]:
    shares, total = [0.0] * len(texts), sum(weights.values())
    for term, counts in TextIndex(texts, has_links=False).count(weights, "en").items():
        for number, count in counts.items():
            shares[number] += weights[term] * min(count, 1) / total
    return shares


def _leaves(target: str, url: str) -> bool:
    return target.startswith(("http:", "https:", "file:")) and target.partition("#")[0] != url.partition("#")[0]


def _last_step(url: str) -> str:
    """As "cones" in /kiln/cones.html?lang=en."""
    path = re.split(r"[?#]", url, maxsplit=1)[0].rstrip("/").split("/")[3:]
    return unquote(re.sub(r"\.\w{2,5}$", "", path[-1][:_LONGEST_LABEL])) if path else ""
