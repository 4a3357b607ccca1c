"""FINRA's daily short-sale volume, for exchange-listed stocks traded off the exchanges."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from websum.tools.markets.formats.rows import Parsed, number, read_rows
from websum.tools.markets.symbols import listing_key, with_separator

PUBLISHED_BY_HOUR = 18  # Eastern Time, on the day of the trades.
NOT_PUBLISHED = (403, 404)  # Its CDN answers 403 for a file that does not exist.
_HEADER = "Date|Symbol|ShortVolume|ShortExemptVolume|TotalVolume|Market"


@dataclass(frozen=True, slots=True)
class ShortVolume:
    day: date
    short: Decimal  # Fractional shares are reported too.
    total: Decimal


@dataclass(frozen=True, slots=True)
class DayFile:
    """Kept as text: 12,000 rows are cheaper to search for one symbol than to parse and hold."""

    rows: str

    def volume(self, symbol: str) -> ShortVolume | None:
        """Raises one of MALFORMED when the symbol's row is unreadable."""
        spelled = re.escape(with_separator(listing_key(symbol), "/"))
        lines = re.findall(rf"^[^|\n]*\|{spelled}\|.*", self.rows, re.MULTILINE)
        if not lines:
            return None
        (line,) = lines
        return _row(line)


def day_url(day: date) -> str:
    return f"https://cdn.finra.org/equity/regsho/daily/CNMSshvol{day:%Y%m%d}.txt"


def parse_day(body: bytes) -> Parsed[DayFile]:
    header, *rows, count = body.decode("utf-8-sig").strip().splitlines()
    # The last line counts the rows, which shows whether the file is whole.
    if header != _HEADER or not rows or int(count) != len(rows):
        raise ValueError("not a whole file")
    read_rows(rows[:20], _row)
    return Parsed(DayFile("\n".join(rows)))


def _row(line: str) -> ShortVolume:
    day, _, short, _, total, _ = line.split("|")
    volume = ShortVolume(date.fromisoformat(day), number(short), number(total))
    if not (0 <= volume.short <= volume.total and volume.total):
        raise ValueError("not a share of a volume")
    return volume
