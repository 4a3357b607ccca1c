"""Saving a page without a site."""

import random
import time

from websum.convert import markdown_document
from websum.core.document import Metadata, View
from websum.core.download import Download
from websum.core.refs import parse_ref
from websum.store import PageKey, SavedSource


def save(store, url, text, *, age=0, withheld="", view=View(), title="", document=None):  # noqa: B008
    key, body = PageKey(url), text.encode(errors="replace")
    source = SavedSource.of(key, Download(url, body, "text/markdown"), url, time.time() - age, withheld)
    return store.save(key, view, document or markdown_document(url, text, Metadata(title)), source, body).document


def load(store, ref):
    return store.load(parse_ref(ref)).document


def search(store, query, limit=10):
    return store.search(query, limit, lambda origin, identity: True)


def noise(seed, words=2000):
    """Text that hardly compresses."""
    chance = random.Random(seed)
    return "\n\n".join(" ".join(chance.randbytes(4).hex() for _ in range(50)) for _ in range(words // 50))
