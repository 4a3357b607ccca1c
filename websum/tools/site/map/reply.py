"""A site's map as a Result, a budget's worth at a time."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from urllib.parse import unquote

from websum.core.budget import line_cost, take
from websum.core.document import Link
from websum.core.errors import UsageError
from websum.core.refs import is_ref
from websum.core.render import one_line
from websum.core.result import NextCall, Result, Source
from websum.net.secrets import without_credentials
from websum.net.urls import normalize_url
from websum.runtime.cache import BoundedCache
from websum.runtime.deadline import in_thread
from websum.services import Services
from websum.tools.base import Call
from websum.tools.site.map.arguments import MAX_URLS, MapArguments
from websum.tools.site.map.mapper import Mapper, SiteMap

_DEFAULT_SECONDS = 45
_KEPT_MAPS, _KEPT_SECONDS = 8, 900
_LABEL_CHARACTERS = 80
_BEST_SHOWN = 20
_AROUND_THE_LIST = 500  # Tokens, generously, for the fence and the notes.


class RecentMaps:
    """Reading on from a position costs no request, and sees the same list as the call before."""

    def __init__(self, services: Services) -> None:
        self._maps: BoundedCache[str, tuple[float, str, SiteMap]] = BoundedCache(_KEPT_MAPS)

    async def get(self, call: Call, args: MapArguments) -> tuple[str, SiteMap]:
        key = args.model_dump_json(exclude={"start", "max_tokens", "deadline"})
        kept = self._maps.get(key)
        if not kept or args.start <= 1 or time.monotonic() - kept[0] > _KEPT_SECONDS:
            typed = (await call.services.reader.read(args.url)).document.url if is_ref(args.url) else args.url
            url = normalize_url(typed).partition("#")[0]
            site = await Mapper(call, args, url).run(call.deadline(args.deadline, _DEFAULT_SECONDS))
            kept = self._maps.put(key, (time.monotonic(), url, site))
        return kept[1:]


async def reply(call: Call, args: MapArguments, mapped: tuple[str, SiteMap]) -> Result:
    return await in_thread(_fitted, call, args, *mapped)


def _fitted(call: Call, args: MapArguments, url: str, site: SiteMap) -> Result:
    budget, skipped, total = call.budget(args.max_tokens), max(args.start - 1, 0), len(site.links)
    if skipped and skipped >= total:
        raise UsageError("bad_argument", f"start is {args.start}, but the map has {total} URLs.", "Leave out start.")
    rest, shown_url = site.links[skipped:], without_credentials(url)
    again = {"url": shown_url, **args.model_dump(exclude_defaults=True, exclude={"url"})}
    if call.face == "cli":  # A terminal has room for all the rest.
        again["max_tokens"] = sum(line_cost(_line(link)) for link in rest) + _AROUND_THE_LIST

    # With a context the budget is a ceiling: the matches come first, and the rest only when it is asked for.
    is_brief = args.context and not skipped and "limit" not in args.model_fields_set
    wanted = rest[: min(site.matching or _BEST_SHOWN, _BEST_SHOWN)] if is_brief else rest

    def compose(room: int) -> Result:
        lines = take(map(_line, wanted), room, line_cost)
        end, notes = skipped + len(lines), list(_notes(args, site, offline=call.settings.offline))
        following = NextCall("map_site", again | {"start": end + 1}) if end < total else None
        if following and not lines:
            notes.insert(0, "The next URL does not fit. Raise max_tokens.")
            following = None
        elif following and shown_url != url:  # The next call would have to repeat the secret.
            notes.insert(0, f"For more, call again with start={end + 1}.")
            following = None
        # Where a model reads the envelope it must fit too, and the source's lines already hold the URLs.
        urls = {"urls": [link.url for link in rest]} if budget.structured == "off" else {}
        return Result(
            "partial" if site.problems else "success",
            sources=(Source(shown_url, lines=tuple(lines)),) if lines else (),
            summary=_summary(site, args.context, skipped, end),
            data={"total": total, **urls},
            truncated=end < total or site.has_more,
            notes=tuple(notes),
            next=following,
            attempts=site.attempts,
        )

    return budget.fit(compose)


def _line(link: Link) -> str:
    """The URL, and its label where that says more."""
    label, url = one_line(link.text)[:_LABEL_CHARACTERS], unquote(link.url).lower()
    return link.url if all(word in url for word in re.findall(r"\w+", label.lower())) else f"{link.url} {label}"


def _summary(site: SiteMap, context: str, skipped: int, end: int) -> str:
    total = len(site.links)
    if not total:
        return "No URLs found."
    parts = [f"{total} URL{'' if total == 1 else 's'} from {', '.join(site.sources)}"]
    if context:
        parts.append(
            f"the first {site.matching} match{'es' * (site.matching == 1)} the context"
            if site.matching
            else "none matches the context"
        )
    if skipped or end < total:
        parts.append(f"shown: {skipped + 1}-{end}" if end > skipped else "shown: none")
    return "; ".join(parts) + "."


def _notes(args: MapArguments, site: SiteMap, *, offline: bool) -> Iterator[str]:
    if site.unlisted:
        yield f"Not in any of these URLs or labels: {', '.join(site.unlisted[:5])}. crawl reads the pages' text."
    yield from site.problems
    if offline:
        yield "websum is offline, so no sitemap or llms.txt was read."
    if site.has_more:
        raising = "raise limit, or " if args.limit < MAX_URLS else ""
        yield f"The site has more: {raising}narrow the map with context or include_paths."
    elif not site.links and (args.include_paths or args.exclude_paths):
        yield "No URL fits the path patterns. Try without them."
    elif site.sources == ["the start page"] and not (site.problems or offline or args.start > 1):
        yield "No sitemap or llms.txt lists its pages. To see more, map a section's own page, or crawl."
