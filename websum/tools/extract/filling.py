"""The model fills the form from each chunk, and the answers are grounded, validated and joined."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from websum.core.document import Passage
from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.core.prompt_files import load_prompt
from websum.core.render import as_json
from websum.excerpt.model.chunk_loop import ChunkLoop
from websum.excerpt.model.chunks import PromptChunk, Unread
from websum.llm import Answer, Model, fill_prompt
from websum.runtime.deadline import in_thread
from websum.text.tokens import count_tokens
from websum.tools.extract.evidence import ValuePlaces, metadata_text
from websum.tools.extract.facts import Tree, facts, keep, leaves, merge, values
from websum.tools.extract.grounding import Grounder, blank
from websum.tools.extract.schema import Schema
from websum.tools.extract.shape import Shape

_WRAPPER = "result"  # Response formats want an object at the top.
_TOKENS_PER_FIELD = 60
_LEAST_TO_HALVE = 400
_MOST_UNREADABLE = 3
_JSON_START = re.compile(r'\{\s*["}]|\[\s*["{\[\]\d-]')


@dataclass(frozen=True, slots=True)
class Form:
    schema: Schema
    shape: Shape
    scope: Passage
    context: str
    budget: int


class Filling(ChunkLoop):
    def __init__(self, model: Model, form: Form, unread: Unread, deadline: float, progress: Progress) -> None:
        shape = form.shape
        # Quotes and indentation make the answer longer than the reply, which is cut to the budget afterwards.
        answer_tokens = 2 * form.budget + _TOKENS_PER_FIELD * sum(1 for _ in shape.walk())
        super().__init__(model, unread, answer_tokens, deadline, progress)
        self.stretches = 1 if shape.has_lists else 6  # A list is read in one piece where it can be.
        self.form = form
        self.tree = blank(shape)
        self.answers = self.unreadable = self.unsupported = self.invalid = 0
        self.was_cut = False
        self._asked = shape if shape.kind == "object" else Shape("object", fields={_WRAPPER: shape})
        self._tokens_found = 0

    @property
    def has_enough(self) -> bool:
        if self.form.shape.has_lists:
            return self._tokens_found > self.form.budget
        return all(fact for _, fact in leaves(self.tree))

    def prompt(self, document: str) -> str:
        wanted = self.form.context or self.form.shape.description or "Every field of the form."
        document = f"{metadata_text(self.form.scope.document)}\n\n{document}".strip()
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
        if is_window_full and chunk.tokens > _LEAST_TO_HALVE and len(chunk.units) > 1:
            return False
        self.was_cut |= answer.finish in ("length", "loop")
        if (said := read_json(answer.text)) is None:
            self.unreadable += 1
            if self.unreadable >= _MOST_UNREADABLE:
                raise no_json()
            return True
        self.answers += 1
        found = await in_thread(self._ground, chunk, said, answer.finish == "loop")
        self.tree = merge(self.tree, found)
        self._tokens_found = count_tokens(as_json(values(self.tree)), self.form.budget)
        return True

    def _ground(self, chunk: PromptChunk, said: Any, looped: bool) -> Tree:
        if self._asked is not self.form.shape and isinstance(said, dict):
            said = said.get(_WRAPPER, said)
        elif self._asked is self.form.shape and isinstance(said, list):
            said = next(iter(said), None)
        grounder = Grounder(ValuePlaces(self.form.scope.document, chunk.passages))
        tree = grounder.ground(self.form.shape, _without_repeats(said) if looped else said)
        self.unsupported += grounder.unsupported
        rejected = {
            fact for error in self.form.schema.violations(values(tree)) for fact in _at(tree, error.absolute_path)
        }
        self.invalid += len(rejected)
        return keep(tree, set(facts(tree)) - rejected)


def no_json() -> ModelError:
    return ModelError("model_no_json", "The model did not answer in JSON.", "Use a model that follows instructions.")


def read_json(said: str) -> Any:
    """The JSON in an answer, which may have a fence or chatter around it, or be cut off. None if there is none."""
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


def _at(tree: Any, path: Any) -> list[Any]:
    """The fact at a path, if one stands there. What is wrong with a list or an object is settled at the end."""
    for step in path:
        tree = tree[step]
    return [] if isinstance(tree, dict | list) else [tree]


def _without_repeats(said: Any) -> Any:
    if isinstance(said, list):
        return list({json.dumps(item): item for item in said}.values())
    return {name: _without_repeats(value) for name, value in said.items()} if isinstance(said, dict) else said
