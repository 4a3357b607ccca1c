"""Removes the characters that a reader cannot see, and that can therefore carry text meant only for a model."""

from __future__ import annotations

import re

# Arabic to Sinhala, Myanmar, Khmer, Mongolian and emoji: here a joiner changes what is shown.
_JOINING = "\u0600-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc\u2600-\u2bff\ufe0f\U0001f000-\U0001faff"
_UNSEEN = (
    "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffc\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_ICON_GLYPHS = "\ue000-\uf8ff"  # Private use: they mean nothing without the page's own font.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")  # Shown as a gap or a box, so what is on either side stays apart.
_RUN_IN_CODE = re.compile(f"[{_UNSEEN}]+")
_RUN = re.compile(f"[{_UNSEEN}{_ICON_GLYPHS}]+")
_NEEDED = re.compile(
    f"(?<=[{_JOINING}])\ufe0f?[\u200c\u200d]"
    "|(?<=[\xa9\xae\u203c-\u3299\U0001f000-\U0001faff])[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)"  # Emoji or text style.
    "|(?<=[\u3400-\u9fff])[\U000e0100-\U000e011f](?![\U000e0100-\U000e01ef])"  # One variant of an ideograph.
    "|(?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"  # The flags of Britain's nations.
)


def visible(text: str, *, code: bool = False) -> str:
    """Remove unseen characters, apart from those that change how the text beside them is shown. `code` keeps icon
    glyphs.
    """
    if text.isascii() and text.isprintable():
        return text
    return (_RUN_IN_CODE if code else _RUN).sub(_needed_part, text)


def one_line(text: str) -> str:
    """Return the visible text with single spaces."""
    return " ".join(visible(text).split())


def _needed_part(run: re.Match[str]) -> str:
    if needed := _NEEDED.match(run.string, run.start()):
        return needed[0]
    around = run.string[max(run.start() - 1, 0) : run.start()] + run.string[run.end() : run.end() + 1]
    return " " if len("".join(around.split())) == 2 and _CONTROL.search(run[0]) else ""
