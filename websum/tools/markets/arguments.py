"""What the arguments of all market tools share."""

from __future__ import annotations

from typing import ClassVar

from websum.tools.arguments import Arguments


def spellings(name: str) -> dict[str, str]:
    """Synonyms for a tool whose tickers go in `name`. Models mix up the tools that take one and several."""
    return {other: name for other in ("symbol", "symbols", "ticker", "tickers") if other != name} | {
        "timeout": "deadline"
    }


class MarketArguments(Arguments):
    unlisted: ClassVar[frozenset[str]] = frozenset({"deadline"})
