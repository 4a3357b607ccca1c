"""The caller's JSON Schema: checked, and used to validate values, where any value may be null."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

import regex
from jsonschema import Draft3Validator, Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from websum.core.errors import UsageError

MOST_CHARACTERS = 50_000
_PATTERN_SECONDS = 0.05
_INLINE_IT = "Put what it names under $defs, as #/$defs/NAME."

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError]]


def bad_schema(cause: str, hint: str = "") -> UsageError:
    example = '{"type": "object", "properties": {"price": {"type": "number"}}}'
    return UsageError("bad_schema", f"schema: {cause}.", hint or f"Pass a JSON Schema such as {example}.")


class Schema:
    def __init__(self, written: dict[str, Any]) -> None:
        if len(json.dumps(written, default=str)) > MOST_CHARACTERS:
            raise bad_schema(f"it is over {MOST_CHARACTERS:,} characters", "Extract a part at a time.")
        draft = validators.validator_for({"$schema": str(written.get("$schema"))}, Draft202012Validator)
        self._draft = draft = Draft202012Validator if draft is Draft3Validator else draft
        self._targets: dict[str, Any] = {}
        self._check(written)
        # With `$schema`, a reference to the root would switch back to the standard validator.
        self.root = {name: value for name, value in written.items() if name != "$schema"}
        # Objects that differ only in values that are null match several alternatives.
        keywords = draft.VALIDATORS | {"pattern": _pattern, "oneOf": Draft202012Validator.VALIDATORS["anyOf"]}
        lenient = validators.extend(draft, {name: _allowing_null(check) for name, check in keywords.items()})  # type: ignore[no-untyped-call]
        # An empty registry has no way to retrieve, so no `$ref` leads to a download.
        self._validator = lenient(self.root, registry=Registry(), format_checker=FormatChecker(("date", "email")))

    def violations(self, value: Any) -> list[ValidationError]:
        try:
            return [_innermost(error) for error in self._validator.iter_errors(value)]
        except (Unresolvable, RecursionError):
            raise bad_schema("a $ref leads nowhere", _INLINE_IT) from None

    def resolve(self, ref: str) -> Any:
        if ref != "#" and not ref.startswith("#/"):
            raise bad_schema(f"$ref {ref[:80]!r} is outside the schema, and none is downloaded", _INLINE_IT)
        if ref not in self._targets:
            target: Any = self.root
            try:
                for step in unquote(ref).split("/")[1:]:
                    name = step.replace("~1", "/").replace("~0", "~")
                    target = target[int(name) if isinstance(target, list) else name]
            except (LookupError, TypeError, ValueError):
                raise bad_schema(f"$ref {ref[:80]!r} leads nowhere", _INLINE_IT) from None
            self._check(target)
            self._targets[ref] = target
        return self._targets[ref]

    def _check(self, schema: Any) -> None:
        try:
            self._draft.check_schema(schema)
        except SchemaError as error:
            raise bad_schema(f"at {error.json_path[:80]}, {error.message[:120]}") from None
        except RecursionError:
            raise bad_schema("it is nested too deeply", "Flatten it.") from None


def _innermost(error: ValidationError) -> ValidationError:
    """Where every alternative fails, the one that fails deepest came closest."""
    while error.context:
        error = max(error.context, key=lambda cause: len(cause.absolute_path))
    return error


def _allowing_null(check: Keyword) -> Keyword:
    def lenient(validator: Any, expected: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        if instance is not None:
            yield from check(validator, expected, instance, schema) or ()

    return lenient


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """The standard check cannot be interrupted, and a pattern may backtrack for hours."""
    try:
        matches = not isinstance(instance, str) or regex.search(pattern, instance, timeout=_PATTERN_SECONDS)
    except TimeoutError:
        matches = False
    if not matches:
        yield ValidationError("It does not match the pattern.")
