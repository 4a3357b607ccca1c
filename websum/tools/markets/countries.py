"""Countries as people name them. The economic calendar knows each only by its currency."""

from __future__ import annotations

import re

EVERYWHERE = "ALL"
_NAMES = {
    "USD": "US, USA, United States, America",
    "EUR": "EU, EZ, EA, Euro area, Eurozone, Euro zone, Europe, DE, Germany, FR, France, IT, Italy, ES, Spain",
    "GBP": "UK, GB, United Kingdom, Britain, Great Britain",
    "JPY": "JP, Japan",
    "CNY": "CN, China",
    "CAD": "CA, Canada",
    "AUD": "AU, Australia",
    "NZD": "NZ, New Zealand",
    "CHF": "CH, Switzerland",
    EVERYWHERE: "World, Global",
}
_CURRENCIES = {name.upper(): code for code, names in _NAMES.items() for name in (code, *names.split(", "))}


def parse_countries(typed: list[str]) -> list[str]:
    currencies = []
    for piece in (piece for item in typed for piece in re.split("[,;]", item)):
        words = re.sub("[.\ufeff]", "", piece).upper().split()
        names = [" ".join(words)] if " ".join(words) in _CURRENCIES else words
        if not all(name in _CURRENCIES for name in names):
            known = ", ".join(names.partition(",")[0] for code, names in _NAMES.items() if code != EVERYWHERE)
            raise ValueError(f"the calendar covers {known} or all, not {piece.strip()[:30]!r}")
        currencies += [_CURRENCIES[name] for name in names]
    return list(dict.fromkeys(currencies))


def country_label(currency: str) -> str:
    return _NAMES.get(currency, currency).partition(",")[0]
