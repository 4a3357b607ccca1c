"""Counts in websum's own sentences."""


def plural(count: int, noun: str, plural_noun: str = "") -> str:
    """`1 page` or `1,200 pages`. `plural_noun` is for a noun that does not just take an s."""
    return f"{count:,} {noun if count == 1 else plural_noun or noun + 's'}"
