"""The small words on which a sentence's meaning turns."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _classes(text: str) -> dict[str, str]:
    """Groups between semicolons, each word mapped to the first of its group."""
    return {word: group.split()[0] for group in text.split(";") for word in group.split()}


# Applied before a sentence is read, so that each of these is one word of the lists below.
PHRASES = (
    (r"\bcan(?:not|'t)\b", "can not"),
    (r"\b(?<!is )(?<!are )used to be\b", "was"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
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
OTHER_NEGATIONS = _words(
    "nicht kein keine keinen keinem keiner keines nie niemals nichts niemand ohne weder"  # German
    " pas jamais aucun aucune rien sans"  # French
    " nunca jamás ningún ninguna ninguno nada nadie sin tampoco"  # Spanish
    " non mai nessun nessuno nessuna niente senza não nenhum nenhuma ninguém sem nem"  # Italian, Portuguese
    " niet geen nooit niets zonder inte ikke ej aldrig ingen utan uden ei"  # Dutch, Nordic
    " не нет ни никогда без нельзя ні немає bez nigdy není fără δεν μην όχι"  # Slavic, Romanian, Greek
    " değil değildir değildi yok yoktur hiç asla tidak bukan belum tanpa không chưa"  # Turkish, Malay, Vietnamese
    " नहीं न मत बिना না নয় নেই لا لم لن ليس ليست غير بدون نیست نہیں לא אין ללא 안 못"
)
ALSO_ENGLISH = _words("sin non sans pas mai sem nem ei nada ingen")  # As words, names or abbreviations.
UNSPACED_NEGATIONS = "不|没|沒|無|无|未(?![来來])|非(?!常)|勿|ない|なかっ|なく|ません|ず|ไม่|มิได้"

CONDITIONS = _words("if unless except excluding when whenever until wenn falls sofern lorsque если")
# The words of a group say the same. A claim may not drop one of LIMITS, nor add one of ABSOLUTES.
LIMITS = _classes(
    "most mostly usually generally typically often normally; some several sometimes occasionally; few;"
    "may might could possibly perhaps probably likely; allegedly reportedly supposedly; almost nearly;"
    "partly partially; ≤; ≥; <; >"
)
ABSOLUTES = _classes("all every always entirely; only solely exclusively; must")
# With one of these, what the source adds after the claim's last word may narrow it.
RESTRICTIONS = _words("only for within during after before under")
NARROWING = RESTRICTIONS | _words("in on with")  # So may a phrase with one of these that it skips.
TENSES = _words("will was were")
DOUBTS = TENSES | _words(
    "? respectively whether would claim claims claimed fears feared hopes hoped alleged suspected rumour rumor"
)
FRAMES = CONDITIONS | RESTRICTIONS | DOUBTS
# One small word in place of another may turn the sense, as "off" for "on" does, unless either is empty of meaning.
PARTICLES = _words("off up down out")
EMPTY = _words("a an the its this that i my we our is are was were be been has have had do does did of 的 了 是 在 于")
# Each has a common opposite, so a paraphrase may not add one in any of its forms.
ONE_SIDED = _words(
    "increase rise rose grow grew raise gain decrease fall fell drop decline reduce lower higher more less fewer larger"
    " smaller maximum minimum before after earlier later last faster slower better worse best worst true false allow"
    " accept approve support forbid prohibit prevent ban reject oppose enable disable require optional include exclude"
    " add remove open close start stop begin began end win won lose lost succeed fail buy bought sell sold safe unsafe"
)
APPROXIMATIONS = _words("about around approximately roughly some nearly almost ≤ ≥ < >")

JOINERS = _words("and or ,")
CONTRASTS = _words(". ; | — 。 but yet while whereas although though however")  # No negation reaches past one.
CLAUSE_STARTS = CONTRASTS | CONDITIONS | _words(", : 、 and because which who where that without")
# A sentence with one of these may lean on the sentence before it.
BACK_REFERENCES = _words("it its this these that those they their he she his her such otherwise er sie es il elle")
FILLERS = _words(
    "additionally furthermore moreover however although yet whereas unless during through upon 的 了 是 在 于"
)
