"""What a finished search of a site has to say: the passages that answer, or what was searched in vain."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from websum.core.budget import Budget
from websum.core.document import Document, Passage
from websum.core.render import NOT_ON_SITE, clip, one_line
from websum.core.reply import Reply, source_cost
from websum.core.result import Source
from websum.excerpt.choice import Choice
from websum.excerpt.rank import rank
from websum.runtime.deadline import in_thread
from websum.text.links import LinkStyle
from websum.text.plural import plural
from websum.tools.site.goals import QuestionGoal
from websum.tools.site.ordering import LikelyPage
from websum.tools.site.search import LIKELY, SiteSearch

_FOUND = 0.15  # If no page has this chance to answer, the reply says that nothing was found.
# Many pages have many passages that come near, so a reply is held to so many tokens unless a whole was asked for.
_TOKENS = 2000
_TOKENS_A_FURTHER_PART = 1000
_UNSURE_TOKENS = 1200
_ABSENT_TOKENS = 400  # A reply is this short when the site lacks a name of the question.
_LABEL_TOKENS = 16
_LEADS_SHARE = 0.5  # The list of unread pages may take this share of the room.
_UPGRADE_KEYWORDS = "backwards incompatible, breaking changes, removed, deprecated"


@dataclass(frozen=True)
class SiteFindings:
    """A search's passages, ready to be packed into any room."""

    search: SiteSearch
    choice: Choice | None  # There is no choice if no passage matches at all.
    is_found: bool
    lacking: Sequence[str]  # The question's names that the site does not seem to have.
    leads: Sequence[LikelyPage]

    def write(self, reply: Reply) -> list[Passage]:
        """Add the passages, each in its own page's fence, and return them."""
        if not self.is_found:
            write_not_found(reply, self.search, self.lacking, self.leads)
        if not self.choice:
            return []
        passages = self._pack(self.choice, min(reply.room, self._most_tokens(self.choice)), reply)
        reply.quote(passages)
        reply.status = "partial" if self.choice.partial else reply.status
        reply.note(*self.choice.notes, *dict.fromkeys(lookup.note for lookup in self.choice.ranking.lookups))
        if self.is_found and not passages:
            reply.cut_short("No passage fits; raise max_tokens.")
        return passages

    @property
    def _is_unsure(self) -> bool:
        """Whether no page is likely to answer, though the site lacks no name. Weaker passages are then shown too."""
        search = self.search
        return not (self.lacking or search.releases) and max(map(search.chance, range(len(search.goal.clues)))) < LIKELY

    def _most_tokens(self, choice: Choice) -> int:
        if choice.picks or self.search.releases:
            return sys.maxsize
        if self.lacking or self._is_unsure:
            return _ABSENT_TOKENS if self.lacking else _UNSURE_TOKENS
        return (
            sys.maxsize
            if choice.ranking.wholes
            else _TOKENS + _TOKENS_A_FURTHER_PART * (len(self.search.goal.clues) - 1)
        )

    def _pack(self, choice: Choice, room: int, reply: Reply) -> list[Passage]:
        """The best passages, with room left for the fences that they stand in."""
        pack = partial(
            choice.pack, cost=reply.budget.cost, each_source=bool(self.search.releases), brief=not self._is_unsure
        )
        passages = pack(room) if room > 0 else []
        fences = sum(source_cost(Source.of(document)) for document in {passage.document for passage in passages})
        is_over = fences + sum(map(reply.budget.cost, passages)) > room
        return pack(max(room - fences, room // 2)) if passages and is_over else passages


async def findings_of(
    search: SiteSearch,
    budget: Budget,
    deadline: float,
    *,
    with_model: bool = False,
    links: LinkStyle | None = None,
    without: Document | None = None,
) -> SiteFindings:
    """Rank the passages of the search's shortlist, less the page `without`. A model reads nothing else."""
    goal, call = search.goal, search.visit.call
    assert isinstance(goal, QuestionGoal)
    lacking = await in_thread(search.lacking)
    is_found = bool(search.releases) or (not lacking and max(map(search.chance, range(len(goal.clues)))) >= _FOUND)
    # Where the site lacks the very name from code that a part asks about, no passage can be about it.
    absent = {word.casefold() for word in lacking}
    parts = [number for number, part in enumerate(goal.parts) if absent.isdisjoint(part.names)]
    odds = {page.document: odds for page, odds in search.shortlist(parts).items() if page.document is not without}
    links = links or ("inline" if goal.question.wants_links else "strip")
    choice = None
    if scopes := [replace(document.whole(), links=links) for document in odds]:
        keywords = goal.keywords or _UPGRADE_KEYWORDS * bool(search.releases)
        choice = await call.services.excerpter.improve(
            await in_thread(rank, scopes, goal.text, keywords, page_odds=[*odds.values()]),
            budget=budget.limit,
            deadline=deadline,
            progress=call.progress,
            use_model=with_model and not lacking,
            pages=call.pages,
        )
    choice = choice if choice and choice.found else None
    is_found = choice is not None and (is_found or bool(choice.picks))
    return SiteFindings(search, choice, is_found, lacking, [] if is_found else await search.leads())


def write_not_found(reply: Reply, search: SiteSearch, lacking: Sequence[str], leads: Sequence[LikelyPage]) -> None:
    """Say what was not found and how much was searched, and list the best pages that were not read."""
    listed, searched = search.index.page_count, f"Searched {plural(search.pages_read, 'page')}"
    if search.index.has_all_text:
        searched += f" and the site's index of all words on {plural(listed, 'page')}"
    elif listed > search.pages_read:
        searched += f" of the {listed:,} that its indexes and links name"
    reply.note(f"{NOT_ON_SITE}{': ' * bool(lacking)}{', '.join(lacking)}. {searched}.", first=True)
    reply.add_lines(Source(""), (f"Not read: {lead_line(page)}" for page in leads), share=_LEADS_SHARE)


def lead_line(page: LikelyPage) -> str:
    return one_line(f"{page.entry.url} {clip(page.entry.name, _LABEL_TOKENS)}")
