"""Every format writes its text with these helpers, which clean it, escape it and give it Markdown's marks."""

from __future__ import annotations

import re

# A joiner changes what is shown in these scripts: Arabic to Sinhala, Myanmar, Khmer, Mongolian and emoji.
_JOINING = "\u0600-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc\u2600-\u2bff\ufe0f\U0001f000-\U0001faff"
_UNSEEN = (
    "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffc\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_ICON_GLYPHS = "\ue000-\uf8ff"  # Characters for private use mean nothing without the page's own font.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")  # A control character shows as a gap or a box, so it parts words.
_RUN_IN_CODE = re.compile(f"[{_UNSEEN}]+")
_RUN = re.compile(f"[{_UNSEEN}{_ICON_GLYPHS}]+")
_NEEDED = re.compile(
    f"(?<=[{_JOINING}])\ufe0f?[\u200c\u200d]"
    "|(?<=[\xa9\xae\u203c-\u3299\U0001f000-\U0001faff])[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)"  # Emoji or text style.
    "|(?<=[\u3400-\u9fff])[\U000e0100-\U000e011f](?![\U000e0100-\U000e01ef])"  # One variant of an ideograph.
    "|(?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"  # The flags of Britain's nations.
)
# A terminal code sets a colour, a link or a title. Manuals also overstrike characters for bold and underlining.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|.\x08")

_MAY_NEED_ESCAPES = re.compile(r"[\\`*_<&~\]]")
_INLINE_MARK = re.compile(
    r"""\\(?=[!-/:-@\[-`{-~]|$) | `
    | (?<![ ])\* | \*(?![ ])
    | <(?=[A-Za-z/!?]|[^\s<>@]{1,64}@|$)
    | &(?=\#?\w{1,32};)
    | ~(?=~|$) | (?<=~)~
    | \](?=\()""",
    re.VERBOSE,
)
_OPENING_UNDERSCORES = re.compile(r"(?<!\w)_++(?![ ])")
_OUTER_UNDERSCORES = re.compile(r"(?<!\w)_++(?![ ])|(?<![ _])_++(?!\w)")
# A line that starts like a list item is left to read as one. What follows the marker is checked all the same.
_LINE_START = re.compile(
    r"^((?:(?:[-+]|\d{1,9}[.)]) +){0,9}?)(?=#{1,6}(?: |$)|>|[:| ]*+[-=_][-=_:| ]*+$|\[(?:\\.|[^\[\]\\]){1,999}+\]:)",
    re.MULTILINE,
)
_PAIRED_BRACKETS = re.compile(r"[^\[\]]*+(?:\[[^\[\]]*+\][^\[\]]*+)*+")

MONOSPACED_FONT = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(?:cm|sf|x)\w?tt|(?<!uni)code", re.IGNORECASE
)
# Programs fill in a file's title with a placeholder, or with the name of the file that it was made from.
_NO_REAL_TITLE = re.compile(
    r"^(?:untitled|\(anonymous\)|microsoft \w+ - |about:blank)|\.(?:docx?|html?|dvi|tex|pdf|indd|qxd)$"
    r"|^(?:(?:powerpoint |word )?(?:presentation|document)|unknown)$",
    re.IGNORECASE,
)

MAX_REPEATED_LENGTH = 80  # A table's cell with more characters is not repeated in the rows that it spans.
_ROMAN = {
    **{1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"},
    **{10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"},
}


def visible(text: str, *, code: bool = False) -> str:
    """Remove the characters that a reader cannot see, and that could therefore carry text meant only for a model.

    Those stay that change how the text beside them is shown. In `code`, the glyphs of icon fonts stay too.
    """
    if text.isascii() and text.isprintable():
        return text
    return (_RUN_IN_CODE if code else _RUN).sub(_needed_part, text)


def one_line(text: str) -> str:
    """Return the visible text with single spaces."""
    return " ".join(visible(text).split())


def real_title(title: str) -> str:
    """Return the title from a file's properties, or "" if no person chose it."""
    return "" if _NO_REAL_TITLE.search(title := one_line(title)) else title


def without_terminal_codes(text: str) -> str:
    """Remove colour codes and the like, which fill logs, cost tokens and say nothing."""
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text or "\x08" in text else text


def _needed_part(run: re.Match[str]) -> str:
    if needed := _NEEDED.match(run.string, run.start()):
        return needed[0]
    around = run.string[max(run.start() - 1, 0) : run.start()] + run.string[run.end() : run.end() + 1]
    return " " if len("".join(around.split())) == 2 and _CONTROL.search(run[0]) else ""


def escape_text(text: str, *, in_link: bool = False) -> str:
    """Escape what a Markdown parser would change or lose. In a link's label, that includes unpaired brackets."""
    if _MAY_NEED_ESCAPES.search(text):
        text = _INLINE_MARK.sub(r"\\\g<0>", text)
        if "_" in text and _OPENING_UNDERSCORES.search(text):
            text = _OUTER_UNDERSCORES.sub(lambda run: r"\_" * len(run[0]), text)
    if in_link and ("\\]" in text or not _PAIRED_BRACKETS.fullmatch(text)):
        text = re.sub(r"(\\.)|[\[\]]", lambda found: found[1] or "\\" + found[0], text)
    return text


def escape_line_starts(paragraph: str) -> str:
    """Escape what would turn a line of a paragraph into a heading, a quotation, a rule or a definition."""
    if "\n" not in paragraph and paragraph[:1].isalpha():
        return paragraph
    return _LINE_START.sub(r"\1\\", paragraph)


def escape_target(url: str) -> str:
    """Encode the parentheses of a URL, if they would end its link early."""
    if "(" in url or ")" in url:
        balanced = re.fullmatch(r"[^()]*+(?:\([^()]*+\)[^()]*+)*+", url)
        return url if balanced else url.replace("(", "%28").replace(")", "%29")
    return url


def write_link(label: str, target: str) -> str:
    """Write a link. An address that is its own label is written once."""
    return label if target in (label, f"{label}/", f"mailto:{label}") else f"[{label}]({escape_target(target)})"


def fenced(code: str, language: str = "") -> str:
    """Put code in a fence that is longer than any run of backticks in it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"


def roman(number: int) -> str:
    """Write a number from 1 to 3999 as a Roman numeral, in lower case."""
    numeral = ""
    for worth, digits in _ROMAN.items():
        times, number = divmod(number, worth)
        numeral += digits * times
    return numeral


def lettered(number: int) -> str:
    """Count in letters, as lists and a sheet's columns do: 1 is "a", and 27 is "aa"."""
    before, last = divmod(number - 1, 26)
    return (lettered(before) if before else "") + chr(ord("a") + last)
