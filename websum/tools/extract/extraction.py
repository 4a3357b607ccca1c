"""One call of `extract`: the model fills the form from each chunk, and its answers are grounded, checked and joined."""

from __future__ import annotations

import json
import re
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from websum.core.document import View
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.core.prompt_files import load_prompt
from websum.core.render import as_json
from websum.core.reply import Reply, build_reply
from websum.core.result import Result
from websum.excerpt.model.reading import ChunkLoop, PromptChunk, Unread, with_margin
from websum.excerpt.rank import Ranking, rank, trim
from websum.llm import Answer, Model, fill_prompt
from websum.runtime.deadline import in_thread
from websum.text.links import LinkStyle
from websum.text.loose_json import dig
from websum.text.tokens import count_tokens
from websum.tools.base import Call
from websum.tools.extract.facts import Fact, Tree, facts, keep, leaves, merge, most_needed_first, refs, values
from websum.tools.extract.grounding import Grounder, ValuePlaces, blank, metadata_text
from websum.tools.extract.schema import Schema, Shape
from websum.tools.fetch.arguments import FetchArguments
from websum.tools.fetch.page import Page, open_page

if TYPE_CHECKING:
    from websum.tools.extract import ExtractArguments

_WRAPPER = "result"  # Response formats want an object at the top, so any other shape goes under this key.
_QUESTION_CHARACTERS = 2000  # The page is ranked by so much of the field names and descriptions.
_TOKENS_PER_FIELD = 60  # The model's answer may take so many more for each field.
_LEAST_TOKENS_TO_HALVE = 400  # A larger chunk is read again in halves if its answer did not fit the window.
_MOST_UNREADABLE = 3  # After so many answers that are not JSON, the model is given up.
_JSON_START = re.compile(r'\{\s*["}]|\[\s*["{\[\]\d-]')


async def run_extraction(call: Call, arguments: ExtractArguments, model: Model) -> Result:
    schema = await in_thread(Schema, arguments.json_schema)
    shape, budget = schema.shape, call.budget(arguments.max_tokens)
    call.progress("reading the page")
    reading = await call.services.reader.read(arguments.url, view=View(arguments.selector), max_age=arguments.max_age)
    page = await in_thread(open_page, reading, FetchArguments.parse({"url": arguments.url}), budget)

    started = time.monotonic()
    links: LinkStyle = "inline" if shape.wants_links else "strip"
    scope = replace(page.scope, links=links)
    ranking = await in_thread(rank, [scope], _question(shape, arguments.context), arguments.keywords)
    unread = await in_thread(Unread, ranking, [scope], links)
    deadline = with_margin(call.model_deadline(arguments.deadline))
    filling = Filling(model, schema, page, arguments.context, unread, deadline, call.progress)
    await filling.run()
    page = page.after_choice((), False, time.monotonic() - started)
    if not filling.answers and (filling.error or filling.unreadable):
        return await in_thread(_passages_instead, page, ranking, filling.error or _no_json())
    return await in_thread(_reply, page, filling)


def _question(shape: Shape, context: str) -> str:
    return " ".join(dict.fromkeys((context, *(part.words for part in shape.walk())))).strip()[:_QUESTION_CHARACTERS]


class Filling(ChunkLoop):
    """The reading for one form. It ends when every field has a value, or when the lists fill the reply."""

    def __init__(
        self, model: Model, schema: Schema, page: Page, context: str, unread: Unread, deadline: float, report: Progress
    ) -> None:
        shape = schema.shape
        # Quotes and indentation make the answer longer than the reply, which is cut to the budget afterwards.
        answer_tokens = 2 * page.budget.limit + _TOKENS_PER_FIELD * sum(1 for _ in shape.walk())
        super().__init__(model, unread, answer_tokens, deadline, report)
        self.stretches = 1 if shape.has_lists else 6  # A list is read in one piece where it can be.
        self.schema, self.shape, self._context = schema, shape, context
        self._document, self._budget = page.scope.document, page.budget.limit
        self.tree = blank(shape)
        self.answers = self.unreadable = self.unsupported = self.invalid = 0
        self.was_cut = False
        self._asked = shape if shape.kind == "object" else Shape("object", fields={_WRAPPER: shape})
        self._tokens_found = 0

    @property
    def has_enough(self) -> bool:
        if self.shape.has_lists:
            return self._tokens_found > self._budget
        return all(fact for _, fact in leaves(self.tree))

    def prompt(self, document: str) -> str:
        wanted = self._context or self.shape.description or "Every field of the form."
        document = f"{metadata_text(self._document)}\n\n{document}".strip()
        return fill_prompt(load_prompt("extract"), form=self._asked.form(), context=wanted, document=document)

    async def ask(self, chunk: PromptChunk) -> Answer:
        return await self._model.ask(
            self.prompt(chunk.text),
            max_tokens=self._answer_tokens,
            deadline=self._deadline,
            json_schema=self._asked.grammar(),
        )

    async def absorb(self, chunk: PromptChunk, answer: Answer) -> bool:
        is_window_full = answer.finish == "length" and count_tokens(answer.text) < self._answer_tokens * 0.9
        if is_window_full and chunk.tokens > _LEAST_TOKENS_TO_HALVE and len(chunk.units) > 1:
            return False
        self.was_cut |= answer.finish in ("length", "loop")
        if (said := read_json(answer.text)) is None:
            self.unreadable += 1
            if self.unreadable >= _MOST_UNREADABLE:
                raise _no_json()
            return True
        self.answers += 1
        found = await in_thread(self._ground, chunk, said, answer.finish == "loop")
        self.tree = merge(self.tree, found)
        self._tokens_found = count_tokens(as_json(values(self.tree)), self._budget)
        return True

    def _ground(self, chunk: PromptChunk, said: Any, looped: bool) -> Tree:
        """Return the values of one answer that are on the page and meet the schema."""
        if self._asked is not self.shape and isinstance(said, dict):
            said = said.get(_WRAPPER, said)
        elif self._asked is self.shape and isinstance(said, list):
            said = next(iter(said), None)
        grounder = Grounder(ValuePlaces(self._document, chunk.passages))
        tree = grounder.ground(self.shape, _without_repeats(said) if looped else said)
        self.unsupported += grounder.unsupported
        # The faults of a list or an object are settled at the end, by `_fit_lists`.
        at_fault = (dig(tree, *error.absolute_path) for error in self.schema.violations(values(tree)))
        rejected = {part for part in at_fault if isinstance(part, Fact)}
        self.invalid += len(rejected)
        return keep(tree, set(facts(tree)) - rejected)


def _no_json() -> ModelError:
    return ModelError("model_no_json", "The model did not answer in JSON.", "Use a model that follows instructions.")


def read_json(said: str) -> Any:
    """Return the JSON in an answer, or None. It may have a fence or chatter around it, or be cut off."""
    fence = re.search(r"```(?:json)?\s*(?=[{\[])", said)
    start = _JSON_START.search(said, fence.end() if fence else 0)
    if not start:
        return None
    try:
        return json.JSONDecoder(strict=False).raw_decode(said, start.start())[0]
    except (ValueError, RecursionError):
        try:
            # The last figure may have lost digits.
            return from_json(re.sub(r"(?<=[:,\[ ])[-\d.eE+]+\Z", "", said[start.start() :]), allow_partial=True) or None
        except ValueError:
            return None


def _without_repeats(said: Any) -> Any:
    """Drop the list items that a looping model wrote over and over."""
    if isinstance(said, list):
        return list({json.dumps(item): item for item in said}.values())
    return {name: _without_repeats(value) for name, value in said.items()} if isinstance(said, dict) else said


def _fit_lists(tree: Any, schema: Schema) -> list[str]:
    """Drop repeated and surplus items where the schema forbids them. Return the keywords that are still broken."""
    for keyword in ("uniqueItems", "maxItems"):
        errors: list[Any] = [error for error in schema.violations(values(tree)) if error.validator == keyword]
        for error in sorted(errors, key=lambda error: -len(error.absolute_path)):  # Inner lists go first.
            items = dig(tree, *error.absolute_path)
            if keyword == "maxItems":
                del items[int(error.validator_value) :]
            else:
                first = {as_json(values(item)): item for item in reversed(items)}
                items[:] = [item for item in items if first[as_json(values(item))] is item]
    return sorted({str(error.validator) for error in schema.violations(values(tree))})


def _reply(page: Page, filling: Filling) -> Result:
    """Show as many of the values as fit, and note what was read and what was dropped."""
    broken = _fit_lists(filling.tree, filling.schema)
    share = filling.describe_share([page.scope])
    if filling.share_read < 1 and filling.has_enough and not filling.shape.has_lists:
        share += ", which had every value"
    has_more = filling.share_read < 1 and filling.shape.has_lists
    problems = {
        str(filling.error): filling.error,
        "Some of its answers were not JSON.": filling.unreadable,
        "Its answer was cut off, so values may be missing.": filling.was_cut,
        f"What the page has does not meet the schema's {', '.join(broken)}.": broken,
    }
    remarks = {
        f"Values dropped as not on the page: {filling.unsupported}.": filling.unsupported,
        f"Values dropped as against the schema: {filling.invalid}.": filling.invalid,
    }
    notes = [f"Filled by the model from {share}.", *(note for note, holds in (problems | remarks).items() if holds)]
    is_partial = any(problems.values()) or (has_more and not filling.is_at_limit)
    base = page.after_choice(notes, is_partial, page.reading.timings["choose"]).base_result()
    groups = most_needed_first(filling.tree)

    def shown(count: int) -> Tree:
        return keep(filling.tree, set(chain.from_iterable(groups[:count])))

    def lines(tree: Tree) -> tuple[str, ...]:
        return as_json(values(tree)), *_ref_lines(refs(tree))

    def write(reply: Reply) -> None:
        room = reply.room + count_tokens(as_json(values(shown(0))))  # The empty form is paid for already.

        def is_too_long(count: int) -> bool:
            return count_tokens("\n".join(lines(shown(count))), room) > room

        tree = shown(bisect_left(range(1, len(groups) + 1), True, key=is_too_long))
        reply.add_source(replace(page.source, lines=lines(tree)))
        reply.data = {"value": values(tree), "refs": refs(tree)}
        if (fitting := len(facts(tree))) < (total := len(facts(filling.tree))):
            reply.status = "partial"
            reply.cut_short(f"Only {fitting} of {total} values fit. Raise max_tokens.")

    return build_reply(page.budget, write, replace(base, sources=(), truncated=has_more or filling.was_cut))


def _ref_lines(refs_by_pointer: dict[str, str]) -> list[str]:
    """Return each ref with the pointers that it supports. A list or an object from one block is named as a whole."""
    refs_under: defaultdict[str, set[str]] = defaultdict(set)
    supported: defaultdict[str, list[str]] = defaultdict(list)
    for pointer, ref in refs_by_pointer.items():
        for prefix in _prefixes(pointer):
            refs_under[prefix].add(ref)
    for pointer, ref in refs_by_pointer.items():
        supported[ref].append(next((prefix for prefix in _prefixes(pointer) if refs_under[prefix] == {ref}), ""))
    return [f"{ref} {' '.join(dict.fromkeys(pointers))}".strip() for ref, pointers in supported.items()]


def _prefixes(pointer: str) -> Iterator[str]:
    return accumulate(f"/{step}" for step in pointer.split("/")[1:])


def _passages_instead(page: Page, ranking: Ranking, error: ModelError) -> Result:
    """Show the passages in which to look for the values, so that a failing model costs no page."""
    page = page.after_choice([f"Nothing was extracted. {error}"], True, page.reading.timings["choose"])
    cost = page.budget.cost

    def write(reply: Reply) -> None:
        if cost(page.scope) <= reply.room or not ranking.matched:
            reply.quote(filter(None, [trim(page.scope, reply.room, cost)]))
        else:
            reply.quote(sorted(ranking.pack(reply.room, cost), key=lambda passage: passage.start))
        reply.note("The page's own text is shown instead.")
        reply.next, reply.data = page.next_call("Read it all", start=1), {"value": None, "refs": {}}

    return page.reply(write)
