"""`Which version added X?`: the oldest release that mentions X, which a ranker cannot tell from the later ones."""

from __future__ import annotations

import re

from websum.core.document import Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.excerpt.lookup.changelog import changelog_of

_ASKS_WHEN = re.compile(
    r"\b(?:(?:which|what) (?:\S+ ){0,2}(?:version|release)|when)\b.*\b(?:add|introduc|first|start|gain|arriv|appear)"
    r"|\b(?:minimum|earliest|first|oldest|lowest) (?:\S+ )?(?:version|release)|\bsince (?:which|what|when)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"`([^`]+?)(?:\(\))?`|(?<!^)\b(\w+(?:[._/=]\w+)+|\w+[A-Z]\w*)")
_ITEM_START = re.compile(r"\n(?=\s*?\n|[ \t]*(?:[-+*]|\*\)|\d+[.)]) )")
_MOST_SHOWN = 2  # The oldest mention may be a passing one.


def look_up_first_mention(scope: Passage, question: str) -> Lookup | None:
    names = [quoted or bare for quoted, bare in _NAME.findall(question)][:4]
    if not (names and _ASKS_WHEN.search(question)):
        return None
    document, text = scope.document, scope.document.markdown
    releases, is_certain = changelog_of(document)
    patterns = [re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE) for name in names]
    passages: list[Passage] = []
    for release in sorted(releases if is_certain else (), key=lambda release: release.version):
        mentions = [pattern.search(text, release.title_end, release.end) for pattern in patterns]
        if all(mentions) and (mention := mentions[0]):
            cuts = [cut.start() for cut in _ITEM_START.finditer(text, release.title_end, release.end)]
            start = max((cut for cut in cuts if cut < mention.start()), default=release.title_end)
            end = min((cut for cut in cuts if cut >= mention.end()), default=release.end)
            passages += [Passage(document, end - len(text[start:end].lstrip("\n")), end), release.title(document)]
            if len(passages) == 2 * _MOST_SHOWN:
                break
    return lookup_in(scope, passages, passages, False)
