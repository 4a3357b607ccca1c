"""What the model has read and picked for one question, kept in the store so that nothing is asked twice."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from websum.core.document import Passage
from websum.settings import Settings

if TYPE_CHECKING:
    from websum.store import Store

_KIND = "choice"
_FORMAT = 2


@dataclass(frozen=True, slots=True)
class ExcerptRequest:
    scopes: Sequence[Passage]
    question: str
    keywords: str
    budget: int
    template: str
    pages: int = 1  # That share the call's input limit.


@dataclass(slots=True)
class Findings:
    picks: list[Passage] = field(default_factory=list)
    read: list[Passage] = field(default_factory=list)  # Only what the model finished answering about.
    tokens_spent: int = 0
    tokens_picked: int = 0
    said_answered: bool = False
    suggested: str | None = None  # The model's keywords, once it has been asked for them.


class Memory:
    """One entry for each document, holding offsets and no text, so that it lives and dies with that version."""

    def __init__(self, store: Store, settings: Settings, request: ExcerptRequest) -> None:
        model = (settings.base_url, settings.model_name, settings.extra_body, settings.model_input_tokens)
        places = [(scope.document.ref, scope.start, scope.end) for scope in request.scopes]
        asked = (_FORMAT, model, places, request.question.split(), request.budget, request.template)
        self._digest = hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()
        self._store, self._keywords = store, request.keywords
        self._documents = dict.fromkeys(scope.document for scope in request.scopes if scope.document.id)
        self._links = {scope.document: scope.links for scope in request.scopes}

    def recall(self) -> Findings:
        findings = Findings()
        picks: dict[int, Passage] = {}
        for document in self._documents:
            if not (saved := self._store.recall(_KIND, f"{document.ref} {self._digest}")):
                return Findings()
            entry, links = json.loads(saved), self._links[document]
            picks |= {turn: Passage(document, start, end, links) for turn, start, end in entry["picks"]}
            findings.read += [Passage(document, start, end) for start, end in entry["read"]]
            findings.tokens_spent, findings.tokens_picked = entry["tokens"]
            findings.said_answered, findings.suggested = entry["answered"], entry["suggested"]
            if entry["keywords"] != self._keywords:  # The caller wants more. What was read need not be read again.
                findings.said_answered, findings.tokens_spent = False, 0
        findings.picks = [picks[turn] for turn in sorted(picks)]
        return findings

    def remember(self, findings: Findings) -> None:
        for document in self._documents:
            entry = {
                "picks": [(turn, p.start, p.end) for turn, p in enumerate(findings.picks) if p.document is document],
                "read": [(p.start, p.end) for p in findings.read if p.document is document],
                "tokens": (findings.tokens_spent, findings.tokens_picked),
                "answered": findings.said_answered,
                "suggested": findings.suggested,
                "keywords": self._keywords,
            }
            self._store.remember(_KIND, f"{document.ref} {self._digest}", json.dumps(entry), document)
