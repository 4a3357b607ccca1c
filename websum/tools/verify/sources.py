"""The texts behind an answer's citations: given passages, refs, and the numbers of a session."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from websum.core.document import Document, Passage
from websum.core.errors import UsageError, WebsumError
from websum.core.refs import is_ref, parse_ref
from websum.tools.base import Call
from websum.tools.research.evidence.sessions import Sessions
from websum.tools.verify.evidence import Evidence

MAX_EVIDENCE_CHARACTERS = 1_000_000
_RECENT_CITATIONS = 60  # Searched for a sentence that cites nothing, or the wrong passage.
_LABEL = re.compile(r"\[(\d{1,6})\]:?\s*(?:b\d+(?:-\d+)?\b)?")


@dataclass(eq=False)
class Sources:
    call: Call
    known: dict[str, Evidence] = field(default_factory=dict)
    problems: list[WebsumError] = field(default_factory=list)
    _characters: int = 0
    _documents: dict[str, Document] = field(default_factory=dict)

    async def add_given(self, passages: Sequence[str]) -> None:
        """The first is [1], unless it starts with a number of its own."""
        for position, passage in enumerate(passages, 1):
            own = _LABEL.match(passage)
            label, text = (str(int(own[1])), passage[own.end() :].strip()) if own else (str(position), passage)
            if label in self.known:
                raise UsageError(
                    "bad_argument", f"Two passages are numbered [{label}].", "Number all of them, or none."
                )
            if is_ref(text) or re.fullmatch(r"https?://\S+", text):
                await self.add_saved(label, text)
            else:
                self._admit(len(text))
                self.known[label] = Evidence(label, text)

    async def add_saved(self, label: str, target: str) -> None:
        try:
            ref = parse_ref(target) if is_ref(target) else None
            document = await self._load(target.partition("#")[0])
            if ref and ref.first and ref.first > len(document.blocks):
                raise UsageError("bad_ref", f"{document.ref} has no block {ref.first}.", "Copy the ref from a reply.")
        except WebsumError as error:
            self.problems.append(error)
            return
        first = ref and ref.first
        last = min((ref and ref.last) or first or 0, len(document.blocks))
        self._add_passage(label, document.span(first, last) if first else document.whole())

    async def add_session(self, session_id: str, cited: set[str]) -> bool:
        """Whether there is such a session."""
        session = await self.call.services.shared(Sessions).find(self.call, session_id)
        shown = list(session.numbers.items()) if session else []
        for age, (place, number) in enumerate(reversed(shown)):
            if str(number) in self.known or not (str(number) in cited or age < _RECENT_CITATIONS):
                continue
            try:
                passage = Passage(await self._load(place.ref), place.start, place.end)
            except WebsumError as error:
                self.problems += [error] if str(number) in cited else []
            else:
                self._add_passage(str(number), passage)
        return session is not None

    async def _load(self, target: str) -> Document:
        if target not in self._documents:
            self._documents[target] = (await self.call.services.reader.read(target, offline=True)).document
        return self._documents[target]

    def _add_passage(self, label: str, passage: Passage) -> None:
        self._admit(passage.end - passage.start)
        self.known[label] = Evidence.of(label, passage)

    def _admit(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_EVIDENCE_CHARACTERS:
            message = f"The cited texts have over {MAX_EVIDENCE_CHARACTERS:,} characters."
            raise UsageError("too_large", message, "Cite blocks, such as ws:3f9a1c2b7d@2#b7-9, not whole pages.")
