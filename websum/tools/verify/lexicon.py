"""The small words on which the meaning of a sentence turns, as tables."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> dict[str, str]:
    """Read groups of words between semicolons, and map each word to the first of its group."""
    return {word: group.split()[0] for group in text.split(";") for word in group.split()}


# These patterns are replaced before a sentence is read, so that two spellings of one thing compare as equal.
RESPELLINGS = (
    # Typography and markup.
    (r"[’‘ʼ]", "'"),
    (r"[‐‑]", "-"),
    (r"<br>", "; "),
    (r"(?<![\w`])\[\^?\d{1,3}\]|<sup>\\?\[\d{1,3}\\?\]</sup>|\\\[\d{1,3}\\\]|\[\^\d{1,3}\]", ""),  # Footnotes.
    (r"</?su[bp]>|\\(?=\W)|\*+|[\xad\u200b-\u200f\u2060\ufeff]", ""),
    (r"\s+", " "),
    # Phrases that mean one word of the tables below.
    (r"\bcan(?:not|'t)\b", "can not"),
    (r"\b(?<!is )(?<!are )used to be\b", "was"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"\bn'(?=[aeéiy])", ""),  # The French "n'est pas" is one negation.
    (r"\bnot only\b(?=.{1,200}\b(?:but|also)\b)", ""),
    (r"\baccording to(?: the)? (?:source|documentation|docs|page|article)s?\b|\bno\. ?(?=\d)", ""),
    (r"\bfail(?:s|ed|ing)? to\b|\b(?:instead of|rather than)\b|!=", " not "),
    (r"\b(?:not true|false|myth|misconception|wrong|incorrect|unlikely) that\b", "untrue"),
    (r"\b(?:provided|providing|assuming) that\b|\b(?:as|so) long as\b|\bin case\b", "if"),
    (r"(?:\bat most|\bup to|\bno more than|<=)(?= ?[$€£]?\d)", "≤"),
    (r"(?:\bat least|\bno (?:less|fewer) than|>=)(?= ?[$€£]?\d)", "≥"),
    (r"\b(?:over|above|(?:more|greater) than)(?= [$€£]?\d)", ">"),
    (r"\b(?:under|below|(?:less|fewer) than)(?= [$€£]?\d)", "<"),
    (r"\bnon-(?=\w)", "non"),
)

NEGATIONS = _words(
    "not no never none neither nor nothing nobody nowhere without unable lack lacks lacked lacking hardly scarcely"
    " barely seldom rarely deny denies denied refuse refuses refused refutes refuted untrue ≠"
)
FOREIGN_NEGATIONS = _words(
    "nicht kein keine keinen keinem keiner keines nie niemals nichts niemand ohne weder"  # German
    " pas jamais aucun aucune rien sans"  # French
    " nunca jamás ningún ninguna ninguno nada nadie sin tampoco"  # Spanish
    " non mai nessun nessuno nessuna niente senza não nenhum nenhuma ninguém sem nem"  # Italian, Portuguese
    " niet geen nooit niets zonder inte ikke ej aldrig ingen utan uden ei"  # Dutch, Nordic
    " не нет ни никогда без нельзя ні немає bez nigdy není fără δεν μην όχι"  # Slavic, Romanian, Greek
    " değil değildir değildi yok yoktur hiç asla tidak bukan belum tanpa không chưa"  # Turkish, Malay, Vietnamese
    " नहीं न मत बिना না নয় নেই لا لم لن ليس ليست غير بدون نیست نہیں לא אין ללא 안 못"
)
# These foreign negations are also English words, names or abbreviations.
ALSO_ENGLISH = _words("sin non sans pas mai sem nem ei nada ingen")
UNSPACED_NEGATIONS = "不|没|沒|無|无|未(?![来來])|非(?!常)|勿|ない|なかっ|なく|ません|ず|ไม่|มิได้"
NEGATING_PREFIXES = ("un", "non", "dis", "in", "im")

# The words of one group say the same. LIMITS weaken a statement, and ABSOLUTES strengthen it.
LIMITS = _groups(
    "most mostly usually generally typically often normally; some several sometimes occasionally; few;"
    "may might could possibly perhaps probably likely; allegedly reportedly supposedly; almost nearly;"
    "partly partially; ≤; ≥; <; >"
)
ABSOLUTES = _groups("all every always entirely; only solely exclusively; must")
APPROXIMATIONS = _words("about around approximately roughly some nearly almost ≤ ≥ < >")

# Any word on one side of a slash contradicts any word on the other side, in all of its forms.
OPPOSITES = [
    tuple(map(_words, row.split("/")))
    for row in (
        "all every always / most some few usually sometimes",
        "more larger higher maximum ≥ > / less fewer smaller lower minimum ≤ <",
        "increase rise rose grow grew raise gain / decrease fall fell drop decline reduce lower",
        "before earlier / after later",
        "first / last",
        "if when / unless",
        "faster better best / slower worse worst",
        "true / false",
        "allow accept approve support / forbid prohibit prevent ban reject oppose",
        "enable / disable",
        "require / optional",
        "include add / exclude remove",
        "open start begin began / close stop end",
        "win won succeed / lose lost fail",
        "buy bought / sell sold",
        "safe / unsafe",
    )
]

CONDITIONS = _words("if unless except excluding when whenever until wenn falls sofern lorsque если")
# A phrase that starts with one of these narrows the word before it.
RESTRICTIONS = _words("only for within during after before under")
PREPOSITIONS = _words("in on with")  # These narrow too, where a claim skips their phrase.
# With one of these, the source does not state the words beside it as a fact.
DOUBTS = _words("? respectively whether would claim claims claimed fears feared hopes hoped alleged suspected rumor")
OTHER_TENSES = _words("will was were")
# One small word in place of another may turn the sense, as "off" for "on" does, unless one of them is EMPTY.
PARTICLES = _words("off up down out")
EMPTY = _words("a an the its this that i my we our is are was were be been has have had do does did of 的 了 是 在 于")

JOINERS = _words("and or ,")
CONTRASTS = _words(". ; | — 。 but yet while whereas although though however")  # No negation reaches past one.
CLAUSE_STARTS = CONTRASTS | CONDITIONS | _words(", : 、 and because which who where that without")
# A sentence that starts with one of these leans on the sentence before it.
BACK_REFERENCES = _words("it its this these that those they their he she his her such otherwise er sie es il elle")
# These count as stop words here, besides those of `text.stop_words`.
FILLERS = _words(
    "additionally furthermore moreover however although yet whereas unless during through upon 的 了 是 在 于"
)
