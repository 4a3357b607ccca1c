"""The caller's JSON Schema, in two forms.

`Schema` validates values against it. `Shape` is what is left of it for the model: the form that it is shown, and the
grammar that is sent along.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import regex
from jsonschema import Draft3Validator, Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from websum.core.errors import UsageError
from websum.core.render import as_json
from websum.text.words import terms

_MOST_CHARACTERS = 50_000
_MOST_FIELDS = 300
MOST_DEPTH = 12
_MOST_STEPS = 5000  # So many references and alternatives are followed for one schema.
_RECURSIONS = 3  # A schema that refers to itself is followed for so many levels.
_PATTERN_SECONDS = 0.05  # A pattern may take this long for one value or key.
_STANDARD = Draft202012Validator.VALIDATORS
_SCALARS = {str: "string", bool: "boolean", int: "number", float: "number"}
_LINK_WORDS = re.compile(r"\b(?:urls?|uris?|links?|hrefs?|src|images?|photos?|website|homepage)\b", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")
_INLINE_IT = "Put what it names under $defs, as #/$defs/NAME."

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError]]


def _bad_schema(cause: str, hint: str = "") -> UsageError:
    example = '{"type": "object", "properties": {"price": {"type": "number"}}}'
    return UsageError("bad_schema", f"schema: {cause}.", hint or f"Pass a JSON Schema such as {example}.")


class Schema:
    """A checked schema, with its `shape`. It accepts null for any value, since that stands for what the page lacks."""

    def __init__(self, written: dict[str, Any]) -> None:
        if len(text := json.dumps(written, default=str)) > _MOST_CHARACTERS:
            raise _bad_schema(f"it is over {_MOST_CHARACTERS:,} characters", "Extract a part at a time.")
        draft = validators.validator_for({"$schema": str(written.get("$schema"))}, Draft202012Validator)
        self._draft = draft = Draft202012Validator if draft is Draft3Validator else draft
        self._targets: dict[str, Any] = {}
        self._check(written)
        # With `$schema`, a reference to the root would switch back to the standard validator.
        self.root = {name: value for name, value in written.items() if name != "$schema"}
        # Objects that differ only in values that are null match several alternatives.
        keywords = draft.VALIDATORS | {"oneOf": _STANDARD["anyOf"], "pattern": _pattern}
        keywords |= {"patternProperties": _pattern_properties, "additionalProperties": _additional_properties}
        if '"patternProperties"' in text:  # This keyword would run those patterns without a time limit.
            keywords["unevaluatedProperties"] = lambda *_: ()
        lenient = validators.extend(draft, {name: _allowing_null(check) for name, check in keywords.items()})  # type: ignore[no-untyped-call]
        # An empty registry has no way to retrieve, so no `$ref` leads to a download.
        self._validator = lenient(self.root, registry=Registry(), format_checker=FormatChecker(("date", "email")))
        shape = _ShapeReader(self).read(self.root, "", (), 0, in_list=False)
        if shape is None or shape.kind == "any":
            raise _bad_schema("it has no type or properties")
        self.shape = shape

    def violations(self, value: Any) -> list[ValidationError]:
        try:
            return [_innermost(error) for error in self._validator.iter_errors(value)]
        except (Unresolvable, RecursionError):
            raise _bad_schema("a $ref leads nowhere", _INLINE_IT) from None

    def resolve(self, ref: str) -> Any:
        """Return the part of the schema that a `$ref` names."""
        if ref != "#" and not ref.startswith("#/"):
            raise _bad_schema(f"$ref {ref[:80]!r} is outside the schema, and none is downloaded", _INLINE_IT)
        if ref not in self._targets:
            try:
                target = Resource.opaque(self.root).pointer(ref[1:], Registry().resolver()).contents
            except (Unresolvable, TypeError, ValueError):
                raise _bad_schema(f"$ref {ref[:80]!r} leads nowhere", _INLINE_IT) from None
            self._check(target)
            self._targets[ref] = target
        return self._targets[ref]

    def _check(self, schema: Any) -> None:
        try:
            self._draft.check_schema(schema)
        except SchemaError as error:
            raise _bad_schema(f"at {error.json_path[:80]}, {error.message[:120]}") from None
        except RecursionError:
            raise _bad_schema("it is nested too deeply", "Flatten it.") from None


def _innermost(error: ValidationError) -> ValidationError:
    """Return the most telling cause: where every alternative fails, the one that fails deepest came closest."""
    while error.context:
        error = max(error.context, key=lambda cause: len(cause.absolute_path))
    return error


def _allowing_null(check: Keyword) -> Keyword:
    def lenient(validator: Any, expected: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        if instance is not None:
            yield from check(validator, expected, instance, schema) or ()

    return lenient


def _matches(pattern: str, text: str) -> bool:
    """Search with a time limit. The standard keywords have none, and a pattern may backtrack for hours."""
    try:
        return regex.search(pattern, text, timeout=_PATTERN_SECONDS) is not None
    except TimeoutError:
        return False


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("It does not match the pattern.")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for key, pattern in product(instance if isinstance(instance, dict) else (), patterns):
        if _matches(pattern, key):
            yield from validator.descend(instance[key], patterns[pattern], path=key)


def _additional_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """Hand the standard keyword the keys that `patternProperties` covers, in place of its patterns."""
    pairs = product(instance if isinstance(instance, dict) else (), schema.get("patternProperties", ()))
    known = {*schema.get("properties", ()), *(key for key, pattern in pairs if _matches(pattern, key))}
    yield from _STANDARD["additionalProperties"](validator, allowed, instance, {"properties": known})


@dataclass(frozen=True)
class Shape:
    """What one value of the schema looks like, with references and alternatives resolved."""

    kind: str  # It is a JSON type, "map" for an object with any keys, or "any".
    name: str = ""
    description: str = ""
    fields: dict[str, Shape] = field(default_factory=dict)
    item: Shape | None = None  # An array or a map has items of this shape.
    choices: tuple[Any, ...] = ()
    format: str = ""
    in_list: bool = False

    @property
    def words(self) -> str:
        """Its name as ordinary words, and its description."""
        return f"{_WORD_BREAK.sub(' ', self.name)} {self.description}".strip()

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.words))

    @property
    def is_quoted(self) -> bool:
        """Whether the model must show its evidence, since the value alone cannot be looked up in the page.

        A number in a list is told apart by its neighbours, which costs far fewer tokens.
        """
        is_lone_number = self.kind in ("number", "integer") and not self.in_list
        return is_lone_number or self.kind == "boolean" or bool(self.choices) or self.format.startswith("date")

    @property
    def has_lists(self) -> bool:
        return any(shape.item for shape in self.walk())

    @property
    def wants_links(self) -> bool:
        return any(_LINK_WORDS.search(f"{shape.words} {shape.format}") for shape in self.walk())

    def walk(self) -> Iterator[Shape]:
        yield self
        for child in (*self.fields.values(), *filter(None, [self.item])):
            yield from child.walk()

    def form(self) -> str:
        """Return an outline such as `{"price": <number: without tax>}`, far shorter than the schema."""
        if self.kind == "object":
            return "{" + ", ".join(f"{as_json(name)}: {shape.form()}" for name, shape in self.fields.items()) + "}"
        about = f": {self.description}" if self.description else ""
        if self.item:
            more = f", <more{about}>"
            return f"[{self.item.form()}{more}]" if self.kind == "array" else f"{{<name>: {self.item.form()}{more}}}"
        kind = " or ".join(map(as_json, self.choices)) or ("YYYY-MM-DD" if self.format == "date" else self.format)
        kind = kind or self.kind
        return f'{{"quote": <string>, "value": <{kind}{about}>}}' if self.is_quoted else f"<{kind}{about}>"

    def grammar(self) -> dict[str, Any]:
        """Return a schema in the subset that llama.cpp, Ollama, vLLM and OpenAI's strict mode all take."""
        if self.kind == "object":
            return _closed({name: shape.grammar() for name, shape in self.fields.items()})
        if self.item and self.kind == "array":
            return {"type": "array", "items": self.item.grammar()}
        if self.item:
            return {"type": "object", "additionalProperties": self.item.grammar()}
        if self.choices:
            types = sorted({_SCALARS[type(choice)] for choice in self.choices})
            value: dict[str, Any] = {"type": [*types, "null"], "enum": [*self.choices, None]}
        else:
            value = {"type": ["string", "number", "boolean", "null"] if self.kind == "any" else [self.kind, "null"]}
        return _closed({"quote": {"type": ["string", "null"]}, "value": value}) if self.is_quoted else value


class _ShapeReader:
    """Reads one schema into a Shape, and counts its work against the limits."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._fields = self._steps = 0

    def read(self, schema: Any, name: str, refs: tuple[str, ...], depth: int, *, in_list: bool) -> Shape | None:
        """Return a schema's shape, or None where nothing can stand, or where recursion is cut off."""
        self._fields += 1
        if self._fields > _MOST_FIELDS or depth > MOST_DEPTH:
            limits = f"{_MOST_FIELDS} fields or {MOST_DEPTH} levels"
            raise _bad_schema(f"it has more than {limits}", "Extract a part at a time.")
        if not (flattened := self._flatten(schema, refs)):
            return None
        flat, refs = flattened
        about = " ".join(str(flat.get("description", "")).split())
        kinds = [kind for kind in _listed(flat.get("type")) if kind != "null"]

        if flat.get("properties") and "object" in (kinds or ["object"]):
            read = {
                key: self.read(value, key, refs, depth + 1, in_list=in_list)
                for key, value in flat["properties"].items()
            }
            return Shape("object", name, about, {key: shape for key, shape in read.items() if shape}, in_list=in_list)
        if "array" in kinds or kinds == ["object"] or (not kinds and "items" in flat):
            kind, inner = ("map", "additionalProperties") if kinds == ["object"] else ("array", "items")
            items = flat.get(inner) if isinstance(flat.get(inner), dict) else {}  # A tuple's items may be anything.
            item = self.read(items, name, refs, depth + 1, in_list=True)
            return item and Shape(kind, name, about, item=item)
        choices = tuple(choice for choice in flat.get("enum", ()) if type(choice) in _SCALARS)
        kind = kinds[0] if len(kinds) == 1 else "number" if set(kinds) == {"integer", "number"} else "any"
        return Shape(kind, name, about, choices=choices, format=str(flat.get("format", "")), in_list=in_list)

    def _flatten(self, schema: Any, refs: tuple[str, ...]) -> tuple[dict[str, Any], tuple[str, ...]] | None:
        """Return one schema with all that its references and alternatives allow. The validator enforces the rest."""
        self._steps += 1
        if self._steps > _MOST_STEPS or len(refs) > 10 * MOST_DEPTH:
            raise _bad_schema("its references expand too far", "Extract a part at a time.")
        if not isinstance(schema, dict):
            return ({}, refs) if schema is True else None
        flat: dict[str, Any] = dict(schema, enum=[schema["const"]]) if "const" in schema else dict(schema)
        parts = [(part, refs) for word in ("allOf", "anyOf", "oneOf") for part in schema.get(word, ())]
        if isinstance(ref := schema.get("$ref"), str):
            if refs.count(ref) >= _RECURSIONS:
                return None
            parts.append((self._schema.resolve(ref), (*refs, ref)))
        kept = [found for part, part_refs in parts if (found := self._flatten(part, part_refs))]
        useful = [(part, part_refs) for part, part_refs in kept if part.get("type") != ["null"]]
        for part, _ in useful:
            kinds = _listed(flat.get("type")) + _listed(part.get("type"))
            choices = flat.get("enum", []) + part.get("enum", [])
            properties = _joined(flat.get("properties", {}), part.get("properties", {}))
            flat = {**part, **flat, "type": kinds, "enum": choices, "properties": properties}
        if "allOf" not in schema and "enum" not in schema and not all(part.get("enum") for part, _ in useful):
            flat.pop("enum", None)  # One alternative is open, so the others' choices are no limit.
        flat["type"] = list(dict.fromkeys(_listed(flat.get("type"))))
        if len(kept) < len(parts) and not useful:
            return None
        return flat, max((part_refs for _, part_refs in useful), key=len, default=refs)


def _joined(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """Join the properties of two schemas. One that both have may take either form."""
    shared = {name: {"anyOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
    return ours | theirs | shared


def _listed(kinds: Any) -> list[str]:
    return [kinds] if isinstance(kinds, str) else list(kinds or ())


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object with exactly these properties, as strict mode wants it."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
