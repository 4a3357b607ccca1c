"""Citation numbers that mean the same passage from call to call."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from websum.core.budget import Budget
from websum.core.document import Passage
from websum.core.reply import Reply, build_reply
from websum.core.result import Result
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.services import Services
from websum.tools.base import Call

SMALL_BUDGET = 250  # Below it, titles and notes would leave no room for a quote.
MAX_SESSIONS = 256  # So many sessions are kept.
MAX_CITATIONS = 1000  # One session keeps so many.
_MEMO = "session"  # The store keeps the command line's sessions under this kind.


def cited_cost(budget: Budget, passage: Passage) -> int:
    """Return the tokens that a passage will take once it has its number."""
    return budget.cost(replace(passage, citation=1))


class CitedSpan(NamedTuple):
    """Where a passage stands. Its text stays in the store."""

    ref: str
    start: int
    end: int

    @classmethod
    def of(cls, passage: Passage) -> CitedSpan:
        return cls(passage.document.ref, passage.start, passage.end)


@dataclass(eq=False)
class Session:
    """The citation numbers that one caller has been given."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))  # It is empty while sessions are off.
    # The span that was shown longest ago comes first.
    numbers: OrderedDict[CitedSpan, int] = field(default_factory=OrderedDict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def next_number(self) -> int:
        return max(self.numbers.values(), default=0) + 1

    def numbered(self, passages: Sequence[Passage]) -> tuple[Passage, ...]:
        """Return the passages with the numbers they would get, in the reply's order. Nothing is recorded."""
        sections = list(dict.fromkeys(passage.section for passage in passages))
        documents = list(dict.fromkeys(passage.document for passage in passages))
        shown = sorted(passages, key=lambda p: (sections.index(p.section), documents.index(p.document), p.start))
        unknown = dict.fromkeys(place for place in map(CitedSpan.of, shown) if place not in self.numbers)
        numbers = self.numbers | {place: number for number, place in enumerate(unknown, self.next_number)}
        return tuple(replace(passage, citation=numbers[CitedSpan.of(passage)]) for passage in passages)

    def record(self, passages: Iterable[Passage]) -> None:
        """Remember the numbers of passages that were shown, and forget the oldest beyond the limit."""
        for passage in passages:
            if passage.citation:
                self.numbers[CitedSpan.of(passage)] = passage.citation
                self.numbers.move_to_end(CitedSpan.of(passage))
        highest = self.next_number - 1  # It stays, so that no number is ever given out twice.
        for place in list(self.numbers)[:-MAX_CITATIONS]:
            if self.numbers[place] != highest:
                del self.numbers[place]


class Sessions:
    """One for the process, except over HTTP, where each caller holds an id. The CLI's outlive it, in the store."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._own = Session()
        self._by_id: BoundedCache[str, Session] = BoundedCache(MAX_SESSIONS)

    async def find(self, call: Call, session_id: str) -> Session | None:
        """Return the session that an id names for this caller, if there is one."""
        session_id = session_id.strip("\"'`.").lower()
        if not call.settings.sessions:
            return None
        if call.interface == "http":
            return self._by_id.get(session_id)
        if session_id in ("", self._own.id):
            return self._own
        if call.interface == "cli" and (saved := await in_thread(self._services.store.recall, _MEMO, session_id)):
            return Session(session_id, OrderedDict((CitedSpan(*place), number) for place, number in json.loads(saved)))
        return None

    async def open(self, call: Call, session_id: str) -> Session:
        """Return the session to number a reply in. An unknown id counts as none."""
        if not call.settings.sessions:
            return Session("")
        return await self.find(call, session_id) or (Session() if call.interface == "http" else self._own)

    async def keep(self, call: Call, session: Session) -> None:
        """Keep a session where the caller's next call will find it."""
        if session.id and call.interface == "http":
            self._by_id.put(session.id, session)
        elif session.id and session.numbers and call.interface == "cli":
            await in_thread(self._save, session)

    def _save(self, session: Session) -> None:
        store = self._services.store
        store.remember(_MEMO, session.id, json.dumps(list(session.numbers.items())))
        for oldest, _ in store.entries(_MEMO)[:-MAX_SESSIONS]:
            store.forget(_MEMO, oldest)


async def cited_reply(
    call: Call, session_id: str, budget: Budget, write: Callable[[Reply, Session], None], base: Result
) -> Result:
    """Build a reply, and record the numbers of that reply alone: a draft that did not fit was never seen."""
    sessions = call.services.state_of(Sessions)
    session = await sessions.open(call, session_id)
    if is_small := budget.limit < SMALL_BUDGET:
        base = replace(base, timings={})

    def write_with_session(reply: Reply) -> None:
        is_measuring = not reply.room  # The empty draft must leave room for the note below.
        write(reply, session)
        if is_small and budget.structured != "off":
            reply.data = {name: value for name, value in reply.data.items() if name in ("grade", "generated")}
        if not session.id:
            return
        reply.data["session_id"] = session.id
        if session_id and session.id not in session_id.lower():
            reply.note("That session_id is unknown, so its numbers no longer hold.", first=True)
        if call.interface == "http":  # The summary outlasts the notes in a small budget.
            reply.summary = f"{reply.summary} session_id={session.id}".strip()
        elif call.interface == "cli" and call.settings.store and not is_small and (reply.passages or is_measuring):
            reply.note(f"To keep or verify these numbers: --session-id {session.id}")

    async with session.lock:
        result = await in_thread(build_reply, budget, write_with_session, base)
        session.record(result.passages)
        await sessions.keep(call, session)
    return result
