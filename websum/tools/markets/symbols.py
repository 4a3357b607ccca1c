"""Ticker symbols as people type them, and as each source spells them. websum's own spelling is BRK-B."""

from __future__ import annotations

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from websum.settings import split_list

_US_EXCHANGE = re.compile(r"\b(?:NASDAQ(?:GS|GM|CM)?|NYSE(?: ?AMERICAN| ?ARCA)?|AMEX|OTC(?:QX|QB)?) ?: ?", re.I)
# After a dot, L, T, F and V are London, Tokyo, Frankfurt and Toronto's venture exchange, and X is a coin.
_SHARE_CLASS = re.compile(r"([A-Z]{1,5})(?:[-/ ]|\.(?![LTFVX]))([A-Z])")
_SYMBOL = re.compile(r"\^?[A-Z0-9][A-Z0-9&]{0,11}(?:[-.=][A-Z0-9]{1,4}){0,2}")
_YAHOO_INDEXES = {"SPX": "^GSPC", "^SPX": "^GSPC", "VIX": "^VIX", "NDX": "^NDX", "DJI": "^DJI", "RUT": "^RUT"}


def parse_symbol(typed: str) -> str:
    """Return websum's spelling of a ticker as it was typed, such as BRK-B for `NYSE: brk.b`."""
    text = re.sub(r"[‐-―−]", "-", unicodedata.normalize("NFKC", typed[:100])).upper()
    text = _US_EXCHANGE.sub("", text).strip(" \t\r\n\ufeff\u200b$\"'()[],;")
    if found := _SHARE_CLASS.fullmatch(text):
        return f"{found[1]}-{found[2]}"
    if not _SYMBOL.fullmatch(text):
        raise ValueError(f"expected a ticker such as AAPL or BRK.B, not {typed[:30]!r}")
    return text


def _split_symbols(value: object) -> object:
    return split_list(_US_EXCHANGE.sub("", value)) if isinstance(value, str) else value


def split_items(typed: list[str]) -> list[str]:
    """Return the items of a list, each of which may itself hold several, as in `["AAPL, MSFT"]`."""
    return [piece for item in typed for piece in re.split("[,;]", item) if piece.strip()]


def _parse_all(typed: list[str]) -> list[str]:
    return list(dict.fromkeys(map(parse_symbol, split_items(typed))))


def at_most(count: int) -> AfterValidator:
    """Return a validator that limits the length of a list."""

    def check(items: list[str]) -> list[str]:
        if len(items) > count:
            raise ValueError(f"at most {count} at a time, not {len(items)}")
        return items

    return AfterValidator(check)


def _one_symbol(value: object) -> object:
    if isinstance(value, str) and re.search(r"^\s*\[\s*\"|\w\s*,\s*[$^]?\w", value):
        value = _split_symbols(value)
    if isinstance(value, list | tuple) and len(value) != 1:
        raise ValueError(f"one ticker at a time, not {len(value)}")
    return value[0] if isinstance(value, list | tuple) else value


Symbol = Annotated[str, BeforeValidator(_one_symbol), AfterValidator(parse_symbol)]
Symbols = Annotated[list[str], BeforeValidator(_split_symbols), AfterValidator(_parse_all)]


def ticker_in(query: str) -> str:
    """Return the ticker that a query may have been meant as: one short word, or a word with a dollar sign."""
    found = re.fullmatch(r"(?i)([a-z]{1,5}(?:[-.][a-z])?)|.*?\$([a-z]{1,5}(?:[-.][a-z])?)\b.*", query)
    return parse_symbol(found[1] or found[2]) if found and (found[1] or found[2]).isascii() else ""


def with_separator(symbol: str, separator: str) -> str:
    """Spell a share class as BRK.B for StockTwits, Seeking Alpha and the press; BRK/B for FINRA."""
    found = _SHARE_CLASS.fullmatch(symbol)
    return f"{found[1]}{separator}{found[2]}" if found else symbol


def listing_key(symbol: str) -> str:
    """Return the key for looking up a symbol in a list of US listings, where a dot can only mark a share class."""
    return re.sub(r"[./]", "-", symbol.strip().upper())


def for_yahoo(symbol: str) -> str:
    return _YAHOO_INDEXES.get(symbol) or re.sub(r"\.X$", "-USD", symbol)


def for_stocktwits(symbol: str) -> str:
    return re.sub(r"-USD$", ".X", with_separator(symbol, ".")).lstrip("^")


def mention_pattern(symbol: str, *, tagged_only: bool) -> re.Pattern[str]:
    """Find `$ACME` and `NYSE: ACME`, and unless `tagged_only` also `(ACME)` and a bare ACME of three letters up."""
    ticker = re.escape(symbol.lstrip("^")).replace(r"\-", "[-./]") + r"(?![\w&]|[-./][A-Z]\b)"
    leads = [r"\$", f"(?i:{_US_EXCHANGE.pattern})"]
    if not tagged_only:
        leads.append(r"(?<![\w.&-])" if len(symbol) >= 3 else r"\((?=[A-Z]+\))")
    return re.compile(f"(?:{'|'.join(leads)}){ticker}")
