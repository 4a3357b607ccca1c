"""Which release a range of versions means. One reading serves the spellings of pip, npm and Cargo."""

from __future__ import annotations

import re
from collections.abc import Iterable

from websum.text.versions import VersionNumber

Numbers = tuple[int, ...]

_NUMBERS = r"\d{1,9}(?:\.\d{1,9})*"
_CONDITION = re.compile(
    rf"(?P<operator>[<>!~=]=|===|[<>=^~]|) ?v?(?:(?P<numbers>{_NUMBERS})(?P<wildcard>(?:\.[x*])*)|[x*])"
    r"(?P<suffix>[-+.]?[a-z][\w.+-]*|[-+]\d[\w.+-]*)?(?:[ ,]+|$|(?=[<>!]))",
    re.IGNORECASE,
)
_HYPHEN_RANGE = re.compile(r"(\S+) - (\S+)")
_STABLE = re.compile(rf"{_NUMBERS}(?:\.?post\d+)?(?:\+.*)?")


def is_range(text: str) -> bool:
    """Whether `text` is a version or a range of them, such as `4`, `^4.17`, `>=4.2,<5` or `2.x || 3.x`."""
    return all(conditions and not _CONDITION.sub("", conditions) for conditions in _alternatives(text))


def is_stable(version: str) -> bool:
    return bool(_STABLE.fullmatch(version))


def newest_in(wanted: str, versions: Iterable[str], *, pads_with_zeros: bool = False) -> str | None:
    """Return the highest of `versions` in the range, and a pre-release only if no other is.

    To npm and Cargo, `<=4.2` takes in all of 4.2. To pip it ends at 4.2.0, which `pads_with_zeros` asks for.
    """
    if not is_range(wanted):
        return None
    alternatives = [list(_CONDITION.finditer(conditions)) for conditions in _alternatives(wanted)]
    fitting = [
        version
        for version in versions
        if version[:1].isdigit()
        and any(all(_meets(version, condition, pads_with_zeros) for condition in found) for found in alternatives)
    ]
    return max(fitting, key=lambda version: (is_stable(version), VersionNumber.parse(version)), default=None)


def _alternatives(text: str) -> list[str]:
    return [_HYPHEN_RANGE.sub(r">=\1 <=\2", " ".join(conditions.split())) for conditions in text.split("||")]


def _numbers(version: str) -> Numbers:
    """Return the numbers as they are written. A VersionNumber drops final zeros, which in a bound tell 4 from 4.0."""
    found = re.match(_NUMBERS, version)
    return tuple(map(int, found[0].split("."))) if found else ()


def _meets(version: str, condition: re.Match[str], pads_with_zeros: bool) -> bool:
    """Whether a version meets one condition of a range, such as `>=4.2` or `^1.3`."""
    operator, bound = condition["operator"], _numbers(condition["numbers"] or "")
    if condition["suffix"] and operator in ("", "=", "==", "===", "!="):  # It names one pre-release.
        return (version == condition["numbers"] + condition["suffix"]) != (operator == "!=")
    written = len(bound)
    if pads_with_zeros and operator and not condition["wildcard"]:
        bound = (*bound, 0, 0, 0)[: max(written, 4)]
    numbers = (*_numbers(version), *[0] * len(bound))[: len(bound)]
    if operator in ("^", "~", "~="):  # Each holds some leading numbers fixed, and lets the others rise.
        first_nonzero = next((position for position, number in enumerate(bound[:written], 1) if number), written)
        fixed = {"^": first_nonzero, "~": min(written, 2), "~=": max(written - 1, 1)}[operator]
        return numbers >= bound and numbers[:fixed] == bound[:fixed]
    if operator == "!=":
        return numbers != bound
    if numbers == bound:
        return operator not in ("<", ">")
    return operator.startswith("<" if numbers < bound else ">")
