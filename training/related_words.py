"""Write websum/excerpt/rank/related_words.txt.gz. Needs the `rerank` extra and downloads one small model.

The words are the whole lower-case words in GPT-2's vocabulary (OpenAI, MIT licence), whose order is about their
frequency. Their likeness is the cosine of their all-MiniLM-L6-v2 embeddings (Sentence Transformers, Apache 2.0).
"""

import gzip
import json
from bisect import bisect_right
from itertools import takewhile
from pathlib import Path

import numpy as np
import snowballstemmer
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer

TABLE = Path(__file__).parent.parent / "websum/excerpt/rank/related_words.txt.gz"
MOST_RELATIVES, MIN_LIKENESS = 24, 0.5
ENDINGS = {"s", "d", "ed", "ing", "es", "ly", "r", "er", "rs", "ers"}


def common_words(known: set[str]) -> list[str]:
    ranks = json.loads(Path(hf_hub_download("openai-community/gpt2", "vocab.json")).read_text(encoding="utf-8"))
    after_a_space = (token[1:] for token in sorted(ranks, key=ranks.get) if token[0] == "Ġ")
    words = [word for word in after_a_space if len(word) > 2 and word.isascii() and word.isalpha() and word.islower()]
    in_order = sorted(words)

    def is_fragment(word: str) -> bool:
        longer = takewhile(lambda other: other.startswith(word), in_order[bisect_right(in_order, word) :])
        return word not in known and any(other[len(word) :] not in ENDINGS for other in longer)

    return [word for word in words if not is_fragment(word)]


def main() -> None:
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    words = common_words(set(model.tokenizer.get_vocab()))
    forms: dict[str, list[np.ndarray]] = {}
    vectors = model.encode(words, batch_size=256, normalize_embeddings=True)
    for stem, vector in zip(snowballstemmer.stemmer("english").stemWords(words), vectors, strict=True):
        forms.setdefault(stem, []).append(vector)
    stems = list(forms)
    means = np.array([np.mean(forms[stem], axis=0) for stem in stems])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    lines = []
    for stem, likeness in zip(stems, means @ means.T, strict=True):
        nearest = np.argsort(-likeness)[1 : MOST_RELATIVES + 1]
        relatives = [f"{stems[at]}{min(int(likeness[at] * 10), 9)}" for at in nearest if likeness[at] >= MIN_LIKENESS]
        lines.append(" ".join([stem, *relatives]))
    TABLE.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
