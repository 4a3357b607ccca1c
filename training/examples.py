"""A labelled page as the classifier sees it."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from training.labels import label_units, words
from websum.convert.html.content.choice import find_menus, remove_menus
from websum.convert.html.content.features import Columns, Cues, Features, page_features, read_cues
from websum.convert.html.content.units import Groupings, split_into_units
from websum.convert.html.dom import Dom
from websum.convert.html.links import Resolver
from websum.convert.html.metadata import read_declared, read_metadata
from websum.convert.html.page import clean

_HOST = r"https?://([\w.-]+)"


@dataclass
class Example:
    row: dict[str, Any]
    site: str
    layout: Groupings | None = None  # None for a page with no units or too many, which is scored but not learned from.
    features: Columns = field(default_factory=dict)
    cues: Cues = field(default_factory=dict)
    labels: Any = None
    importance: Any = None


def read_example(row: dict[str, Any], html: str) -> Example:
    dom = Dom(html)
    metadata = read_metadata(dom, Resolver(dom, ""))
    declared = read_declared(dom, metadata.title)
    site = _site(metadata.canonical_url, html) or row["page"]
    clean(dom)
    remove_menus(dom, find_menus(dom), dom.visible_text())
    page = split_into_units(dom)
    if page is None or not page.units:
        return Example(row, site)
    layout = Groupings(page, declared)
    labels = np.array(label_units([unit.text for unit in page.units], row["text"]))
    # The score is a mean over pages of a measure over words, so each page weighs about the same, shared out by length.
    lengths = np.array([len(words(unit.text)) + 2 for unit in page.units]) ** 0.85
    importance = lengths / (0.8 * lengths @ labels + 0.2 * lengths.sum() + 20)
    features = by_unit(layout, page_features(layout))
    for box in page.boxes:  # Frees the parsed page.
        del box.node
    for unit in page.units:
        unit.nodes.clear()
    return Example(row, site, layout, features, read_cues(layout), labels, importance)


def by_unit(page: Groupings, features: Features) -> Columns:
    """Every feature, with a value for each unit."""
    tables = ((columns, np.array(rows)) for columns, rows in features.with_rows(page))
    return {name: np.array(column, np.float32)[rows] for columns, rows in tables for name, column in columns.items()}


def fold_of(site: str, folds: int, salt: str = "") -> int:
    return int.from_bytes(hashlib.sha256((salt + site).encode()).digest()) % folds


def _site(canonical_url: str, html: str) -> str:
    """The data has no URLs. A page's site is that of its canonical URL, or else the one it links to most."""
    hosts = Counter(re.findall(f"^{_HOST}", canonical_url) or re.findall(f'href="{_HOST}', html))
    labels = hosts.most_common(1)[0][0].lower().split(".") if hosts else []
    has_second_level = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3  # As in example.co.uk.
    return ".".join(labels[-3:] if has_second_level else labels[-2:])
