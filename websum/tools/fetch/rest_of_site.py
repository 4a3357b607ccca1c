"""How `fetch_url` goes on from a page to the rest of its site: for an answer, for `find`, and after a wrong URL.

The search itself is `tools/site/search.py`. This file decides when to search, and writes the reply.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from websum.core.budget import Budget, in_turns
from websum.core.document import Document, Passage
from websum.core.errors import WebsumError
from websum.core.refs import is_ref
from websum.core.render import one_line
from websum.core.reply import Reply, build_reply, source_cost
from websum.core.result import NextCall, Result, Source
from websum.excerpt.lookup.exact_text import find_texts, texts_in
from websum.excerpt.question import parse_question
from websum.excerpt.rank import Ranking
from websum.net.secrets import without_credentials
from websum.reader.notes import is_not_found, saved_copies
from websum.reader.reader import Reading
from websum.reader.rewrites import PackageDocs, declared_docs, file_list_url, has_better_source, page_url
from websum.runtime.deadline import in_thread
from websum.text.plural import plural
from websum.tools.base import Call
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.find import quoted
from websum.tools.fetch.page import Composer, Page
from websum.tools.site.findings import findings_of, lead_line, write_not_found
from websum.tools.site.goals import QuestionGoal, TextsGoal, is_entry_page, is_list_of_links, is_met_by
from websum.tools.site.ordering import url_words
from websum.tools.site.scope import SiteScope, safe_url
from websum.tools.site.search import SiteSearch
from websum.tools.site.visit import SiteVisit, cause

_ANSWERED = 0.9  # A page that is this likely to answer each part of the question ends the matter.
_SEARCH_SHARE = 0.7  # The search may take this share of the call's time. The rest is for choosing passages.
_MOST_PARENTS = 4  # Folders above a missing page that are tried as a start.
_NEAREST_URLS = 5
_MATCHES_PER_TEXT = 2
_LEAST_ROOM_BESIDE_PAGE = 300  # A page that is shown whole must leave this many tokens for passages from elsewhere.
_IN_A_BLOG = re.compile(r"/(?:blogs?|posts?|news|(?:19|20)\d\d)/")
_PLAIN_VERSION = re.compile(r"v?(\d{1,9}(?:\.(?:\d{1,9}|x)){0,3})(?:[\w.+-]{0,12})")


def _may_read_other_pages(call: Call, arguments: FetchArguments) -> bool:
    """Whether a call may read other pages than the one it names. One that asks for a part of a page may not."""
    is_for_one_page = arguments.selector or arguments.exclude or arguments.start or arguments.format == "image"
    return call.settings.follow and arguments.follow is not False and not is_for_one_page


async def answer_from_rest_of_site(call: Call, page: Page, ranking: Ranking) -> Composer | None:
    """Search the site if the page does not answer the question. None means that the page's own reply is the one."""
    arguments, document, question = page.arguments, page.document, ranking.question
    if not _is_whole_web_page(call, page):
        return None
    is_starting_point = await _is_starting_point(page)
    missing_names = [word for word in ranking.missing.words if ranking.missing.is_decisive or word in question.names]
    if not (is_starting_point or missing_names):
        return None  # An ordinary page that has all that is asked about.
    goal = QuestionGoal(arguments.context, arguments.keywords)
    is_answered = await in_thread(is_met_by, goal, document, _ANSWERED) and not ranking.missing.is_decisive
    if is_answered and not arguments.follow:
        return None
    if (question.wants_links or question.shape == "every") and not ranking.is_weak and is_list_of_links(document):
        return None  # Its links are what is asked for.

    visit = _visit(call, arguments, document.url, page.reading.attempts)
    search, package = SiteSearch(visit, goal, follows_docs_host=is_starting_point), declared_docs(document)
    start = await _open_docs(visit, package) if package else page.reading
    if not start or not (is_starting_point or await search.has_entry_for(start, missing_names)):
        return None  # The package's docs cannot be read, or the site's index lacks the names too.
    await search.run(start, is_thorough=bool(arguments.follow))
    if len(search.pages) <= 1 and not package:
        return None  # No other page could be read.
    note = _docs_version_note(search, package) if package else ""
    return await _answer(search, arguments, page.budget, note, page, keeps_page=not is_starting_point)


async def find_on_rest_of_site(call: Call, page: Page) -> Composer | None:
    """Look through the site for `find`, from a home or contents page that lacks some text. None stays on the page."""
    document, arguments = page.document, page.arguments
    if not (_is_whole_web_page(call, page) and await _is_starting_point(page)):
        return None
    goal = TextsGoal(texts_in(arguments.find))
    if await in_thread(is_met_by, goal, document, 1) and not arguments.follow:
        return None
    visit = _visit(call, arguments, document.url, page.reading.attempts)
    search, package = SiteSearch(visit, goal, follows_docs_host=True), declared_docs(document)
    if start := await _open_docs(visit, package) if package else page.reading:
        await search.run(start, is_thorough=bool(arguments.follow))
    return await _matches(search, goal.texts, page) if len(search.pages) > 1 else None


async def recover_from_wrong_url(
    call: Call, arguments: FetchArguments, error: WebsumError, budget: Budget
) -> Composer | None:
    """Answer from the site that lacks the page. Without a question, raise `error` with the nearest real URLs.

    None if the error is of another kind, or the site has no page to start from.
    """
    is_api = error.body.lstrip().startswith(("{", "["))
    if not (is_not_found(error) and _may_read_other_pages(call, arguments)) or is_api or is_ref(arguments.url):
        return None
    url = page_url(arguments.url).partition("#")[0]
    visit = _visit(call, arguments, url, 2)  # The missing page was asked for with Markdown offered, and without.
    if not (start := await _nearest_parent(visit, url)):
        return None
    last_words = ", ".join(filter(str.strip, (url_words(f"///{step}") for step in _steps_below(start, url)[::-1][:2])))
    question = parse_question(arguments.context)
    if question.text and not question.wants_overview:
        search = SiteSearch(visit, QuestionGoal(arguments.context, arguments.keywords, last_words))
        await search.run(start, is_thorough=bool(arguments.follow))
        status = f" (HTTP {error.http_status})" if error.http_status else ""
        return await _answer(search, arguments, budget, f"That URL does not exist{status}.", None, keeps_page=False)
    search = SiteSearch(visit, TextsGoal([last_words]))
    nearest = await search.likely_pages(start, _NEAREST_URLS)
    lines = [*map(lead_line, nearest), one_line(f"{start.document.url} {start.document.metadata.title[:100]}")]
    hint = "The nearest pages on the site are listed. Pass one, or add a context to have the site searched."
    raise replace(error, hint=hint, url=without_credentials(url), body="\n".join(lines)) from None


def with_next_chapter(compose: Composer, page: Page) -> Composer:
    """Add the manual's next page to a reply that reaches the end of this one."""
    document = page.document
    if not (url := safe_url(document.manual.next_url) if document.manual and document.manual.next_url else ""):
        return compose
    if any(lead.kind == "next_page" and lead.url == url for lead in document.leads):
        return compose  # The reader's notes name it already.
    is_post = document.metadata.published or _IN_A_BLOG.search(urlsplit(url).path)
    if is_post and not (document.manual and document.manual.generator):
        return compose  # What follows a post is another post, on another subject.

    def compose_with_link(budget: Budget) -> Result:
        result = compose(budget)
        at_end = any(p.document is document and p.last == len(document.blocks) for p in result.passages)
        if result.truncated or not at_end:
            return result
        last, *others = result.sources
        longer = replace(result, sources=(replace(last, see_also=(*last.see_also, f"Next page: <{url}>")), *others))
        return longer if budget.fits(longer) else result

    return compose_with_link


async def _is_starting_point(page: Page) -> bool:
    """Whether the page stands for its site, as a home page, a package or a repository does, or the caller says so."""
    document = page.document
    is_project = declared_docs(document) or file_list_url(document.url)
    return bool(page.arguments.follow or is_project) or await in_thread(is_entry_page, document)


def _is_whole_web_page(call: Call, page: Page) -> bool:
    """A ref stands for one saved version of one page, so a call on it stays there."""
    document = page.document
    is_readable = document.is_markdown and document.wall in (None, "menus_only") and not document.picture
    is_web = document.url.startswith(("http://", "https://")) and not (document.blocks and document.blocks[0].page)
    is_whole = not (page.is_narrowed or is_ref(page.arguments.url.partition("#")[0]))
    return _may_read_other_pages(call, page.arguments) and is_readable and is_web and is_whole


def _visit(call: Call, arguments: FetchArguments, url: str, spent: int) -> SiteVisit:
    """The URLs of one call share its requests, of which the named page has `spent` some."""
    settings, left = call.settings, call.seconds_left(arguments.timeout)
    seconds = settings.follow_seconds if left is None else min(settings.follow_seconds, left * _SEARCH_SHARE)
    visit = SiteVisit(
        call,
        page_url(arguments.url),
        SiteScope(url, one_edition=True),
        deadline=time.monotonic() + seconds,
        max_age=arguments.max_age,
        most_requests=settings.follow_requests // call.pages,
    )
    visit.requests = spent
    return visit


async def _read_first(visit: SiteVisit, urls: Sequence[str]) -> Reading | None:
    """The first of `urls` that can be read becomes the start of the search."""
    with suppress(TimeoutError):
        async with asyncio.timeout(visit.deadline - time.monotonic()):
            for url in filter(None, map(safe_url, urls)):
                with suppress(WebsumError):
                    if visit.room:
                        start = await visit.read(url)
                        visit.scope.land_on(start.document.url)
                        return start
    return None


async def _nearest_parent(visit: SiteVisit, url: str) -> Reading | None:
    """The page of the nearest folder above a missing one, or of the repository that lacks a file."""
    path = urlsplit(url).path.rstrip("/")
    folders = [path[: slash.end()] for slash in re.finditer("/", path)][::-1]
    if len(folders) > _MOST_PARENTS:
        folders = [*folders[: _MOST_PARENTS - 2], visit.scope.root, "/"]
    parents = [urljoin(without_credentials(url), folder) for folder in dict.fromkeys(folders)]
    if has_better_source(url):  # On a host of many projects, only the same project's pages are near.
        repository = "/".join(without_credentials(url).split("/")[:5])
        parents = [repository] if repository != url.rstrip("/") and file_list_url(repository) else []
    return await _read_first(visit, parents)


def _steps_below(start: Reading, url: str) -> list[str]:
    """The folders and file name of `url` that the start's URL does not have."""
    known = urlsplit(start.document.url).path.split("/")
    return [step for step in urlsplit(url).path.split("/") if step not in known]


async def _open_docs(visit: SiteVisit, package: PackageDocs) -> Reading | None:
    """The docs that a package declares. For a version that was asked for, its own edition where the site has one."""
    start = await _read_first(visit, package.urls[:2])
    if start:
        visit.scope = SiteScope(start.document.url, one_edition=True)
    if not (start and package.is_pinned and (edition := visit.scope.version)) or _is_of(package.version, edition):
        return start
    editions = dict.fromkeys((".".join(package.version.split(".")[:2]), package.version))
    return (
        await _read_first(visit, [start.document.url.replace(f"/{edition}/", f"/{e}/", 1) for e in editions]) or start
    )


def _docs_version_note(search: SiteSearch, package: PackageDocs) -> str:
    documents = [page.document for page in (*search.shortlist(), *search.pages)]
    said = [*(document.manual.version for document in documents if document.manual), search.visit.scope.version]
    version = next(filter(None, map(_PLAIN_VERSION.fullmatch, said)), None)
    wanted = _PLAIN_VERSION.fullmatch(package.version)
    if not version:
        return "The package's docs do not say which version they are for."
    if not wanted or _is_of(wanted[1], version[1]):
        return f"The package's docs are for version {version[1]}."
    which = "that was asked for" if package.is_pinned else "that is the newest release"
    return f"Warning: the package's docs are for version {version[1]}, not the {wanted[1]} {which}."


def _is_of(release: str, edition: str) -> bool:
    """Whether docs for `edition`, such as 3.2 or 4.x, are those of `release`. Patch releases share their docs."""
    pairs = zip(release.split(".")[:2], edition.removeprefix("v").split(".")[:2], strict=False)
    return all(theirs in (ours, "x") for ours, theirs in pairs)


async def _answer(
    search: SiteSearch, arguments: FetchArguments, budget: Budget, note: str, page: Page | None, *, keeps_page: bool
) -> Composer | None:
    """The reply from a finished search. None if the named `page` makes a better one.

    With `keeps_page`, the named page is shown whole if it fits, and passages from elsewhere get the room it leaves.
    """
    call, named = search.visit.call, page.document if page else None
    whole = await in_thread(page.show_whole, arguments.links or "strip") if page and keeps_page else None
    if whole and -budget.excess(whole) < _LEAST_ROOM_BESIDE_PAGE:
        return None
    deadline = call.model_deadline(arguments.timeout)
    findings = await findings_of(
        search, budget, deadline, with_model=True, links=arguments.links, without=named if whole else None
    )
    is_all_on_page = [found.document for found in search.shortlist()] == [named]
    if (findings.is_found and is_all_on_page) or (keeps_page and not findings.is_found):
        return None  # The rest of the site adds nothing.

    def write(reply: Reply) -> None:
        passages = findings.write(reply)
        if not findings.is_found:
            _offer_further_search(reply, search, arguments)
        elif findings.choice and passages:
            reply.note(f"{_origin(search, passages, named)}; excerpts by {findings.choice.chooser}.")
            if rest := findings.choice.ranking.left_out(passages):
                reply.offer(NextCall("fetch_url", {"url": rest[0].ref}, "The rest"))
        reply.note(*_limits(search))
        reply.note(note, first=True)

    return lambda budget: build_reply(budget, write, _base_result(search, page, whole))


async def _matches(search: SiteSearch, texts: Sequence[str], page: Page) -> Composer:
    """Quote each text's first matches, from the likeliest of the pages that have it."""
    places, counts, lacking = [], [], []
    for part, text in enumerate(texts):
        having = [found for found in search.pages if found.verdicts[part].chance]
        if not having:
            lacking.append(quoted(text))
            continue
        document = max(having, key=lambda found: found.verdicts[part].worth).document
        matches = await in_thread(find_texts, document, text, 1, len(document.blocks))
        spans = [span for found in matches.values() if found for span in found.spans]
        places.append([replace(document.span(*span), links="strip") for span in spans[:_MATCHES_PER_TEXT]])
        counts.append(f"{quoted(text)} is on {plural(len(having), 'page')}")
    in_turn = dict.fromkeys(in_turns(places))
    leads = await search.leads() if lacking else []

    def write(reply: Reply) -> None:
        for place in in_turn:
            if reply.budget.cost(place) + source_cost(Source.of(place.document)) <= reply.room:
                reply.quote([place])
        if counts:
            origin = _origin(search, reply.passages, page.document)
            reply.note(f"{origin}: {', '.join(counts)}. Use find on a ref for all its matches.")
        if lacking:
            write_not_found(reply, search, lacking, leads)
            _offer_further_search(reply, search, page.arguments)
        reply.note(*_limits(search))

    return lambda budget: build_reply(budget, write, _base_result(search, page))


def _offer_further_search(reply: Reply, search: SiteSearch, arguments: FetchArguments) -> None:
    """Pages that were read are saved and take no request, so the same call with `follow` gets further."""
    if search.ending != "exhausted" and without_credentials(arguments.url) == arguments.url:
        reply.offer(
            NextCall("fetch_url", arguments.model_dump(exclude_defaults=True) | {"follow": True}, "Search further")
        )


def _origin(search: SiteSearch, passages: Sequence[Passage], named: Document | None) -> str:
    where = "this page and elsewhere" if any(passage.document is named for passage in passages) else "elsewhere"
    return f"From {where} on the site ({plural(search.pages_read, 'page')} searched)"


def _limits(search: SiteSearch) -> Iterator[str]:
    """What kept the search from reading more."""
    if search.ending in ("deadline", "limit"):
        yield f"The search stopped at its limit of {'time' if search.ending == 'deadline' else 'requests'}."
    if search.failures and search.ending != "answered":
        causes = dict.fromkeys(cause(error.code) for error in search.failures)
        yield f"{plural(len(search.failures), 'page')} could not be read ({', '.join([*causes][:3])})."


def _base_result(search: SiteSearch, page: Page | None, whole: Result | None = None) -> Result:
    readings = [found.reading for found in search.shortlist()]
    is_partial = search.ending in ("deadline", "failing") or any(reading.partial for reading in readings)
    flaws = dict.fromkeys(flaw for reading in readings for flaw in reading.flaws)
    return replace(
        whole or Result(),
        status="partial" if is_partial else "success",
        truncated=True,
        notes=(*(page.notes if page else ()), *flaws, *saved_copies(reading.age for reading in readings)),
        attempts=search.visit.requests,
    )
