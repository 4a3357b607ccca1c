"""What the worker that holds a local model runs."""

from __future__ import annotations

import functools
import gc
from typing import Any

_MAX_TOKENS = 512  # Some models would otherwise allow for 32,000.
_BATCH = 8  # Texts of like length share a batch, so small batches waste little on padding.


def load(kind: str, name: str) -> None:
    _model(kind, name)
    gc.freeze()  # The worker collects after each job, and would walk all of torch every time.


def score(kind: str, name: str, query: str, texts: list[str]) -> list[float]:
    pairs = [(query, text) for text in texts]
    return [float(value) for value in _model(kind, name).predict(pairs, batch_size=_BATCH, show_progress_bar=False)]


def embed(kind: str, name: str, texts: list[str]) -> Any:
    model = _model(kind, name)
    return model.encode(texts, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False).tolist()


@functools.cache
def _model(kind: str, name: str) -> Any:
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    if kind == "rerank":
        return CrossEncoder(name, max_length=_MAX_TOKENS, activation_fn=torch.nn.Identity())
    return SentenceTransformer(name)
