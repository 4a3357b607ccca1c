"""The process that holds a local model. It reads one JSON request a line and writes one JSON reply a line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

_MAX_TOKENS = 512  # Some models would otherwise allow for 32,000.
_BATCH = 8  # Texts of like length share a batch, so small batches waste little on padding.


def _reranker(name: str) -> Callable[[Any], Any]:
    import torch
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(name, max_length=_MAX_TOKENS, activation_fn=torch.nn.Identity())

    def score(request: Any) -> list[float]:
        pairs = [(request["query"], text) for text in request["texts"]]
        return [float(value) for value in model.predict(pairs, batch_size=_BATCH, show_progress_bar=False)]

    return score


def _embedder(name: str) -> Callable[[Any], Any]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    return lambda texts: model.encode(
        texts, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False
    ).tolist()


def main(kind: str, name: str) -> None:
    # Libraries print while they load, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    def reply(**fields: object) -> None:
        print(json.dumps(fields), file=replies, flush=True)

    try:
        answer = (_reranker if kind == "rerank" else _embedder)(name)
        reply(result=None)
        for line in sys.stdin:
            reply(result=answer(json.loads(line)))
    except Exception as error:
        reply(error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
