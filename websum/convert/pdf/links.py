"""A PDF's links as Markdown's, around the words that they lie over."""

from __future__ import annotations

import re
from itertools import groupby

from websum.convert.pdf.layout import TextLine

_OPENING = re.compile(r"""[("'“‘]*""")
_CLOSING_MARKS = ".,;:!?)\"'”’-"


def linked_texts(lines: list[TextLine]) -> list[str]:
    """The text of each line. A link may open in one and close in the next."""
    texts = [[word.text.replace("](", r"]\(") for word in line.words] for line in lines]
    places = [(row, at) for row, line in enumerate(lines) for at in range(len(line.words))]
    turned = {row: list[str]() for row, line in enumerate(lines) if line.text != " ".join(w.text for w in line.words)}
    for (url, _), found in groupby(places, lambda p: (lines[p[0]].words[p[1]].link, lines[p[0]].page)):
        run = list(found)
        label = "".join(texts[row][at] for row, at in run)
        if not url or _bare(url) in _bare(label) or not label.strip(_CLOSING_MARKS):  # It shows its own address.
            continue
        if any(row in turned for row, _ in run):  # Its words are not in the order of reading.
            turned.setdefault(run[-1][0], []).append(f" <{url}>")
            continue
        if not re.fullmatch(r"[^\[\]`\\]*+(?:\[[^\[\]`\\]*+\][^\[\]`\\]*+)*+", label):
            for row, at in run:
                texts[row][at] = re.sub(r"[\[\]`\\]", r"\\\g<0>", lines[row].words[at].text)
        row, at = run[-1]
        kept = texts[row][at].rstrip(_CLOSING_MARKS.replace(")", "") if "(" in label[1:] else _CLOSING_MARKS)
        texts[row][at] = f"{kept}]({url}){texts[row][at][len(kept) :]}"
        row, at = run[0]
        texts[row][at] = _OPENING.sub(r"\g<0>[", texts[row][at], count=1)
    return [
        lines[row].text.replace("](", r"]\(") + "".join(turned[row]) if row in turned else " ".join(words)
        for row, words in enumerate(texts)
    ]


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:)(?:www\.)?|[/-]", "", address.lower())
