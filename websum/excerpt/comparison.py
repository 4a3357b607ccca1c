"""A question that compares things, as one question for each of them."""

from __future__ import annotations

import re

_COMPARES = re.compile(
    r"\b(?:(?<!\bto )(?<!\bI )compar(?:e[sd]?|ing|isons?)(?: of)?|contrast"
    r"|(?:differences?|trade-?offs?)(?=.* between )|differs?"
    r"|(?<= )vs\.?(?= )(?! code)|versus|(?:\w+er|more \w+|less \w+) than)(?!\w)",
    re.IGNORECASE,
)
_ASKS = re.compile(r"^(?:(?:what(?:['’]s)?|which|why|how|is|are|do|does|the|please|main|key)\b\s*)+", re.IGNORECASE)
_BETWEEN = re.compile(r",? (?:and|or|&|vs\.?|versus) |, |\0", re.IGNORECASE)
_PREPOSITION = re.compile(r"(?:^| )(?:in terms of|between|in|of|for|on|at|regarding|when)\b|: ", re.IGNORECASE)
_MOST_SUBJECTS, _LONGEST_SUBJECT, _LONGEST_QUESTION = 5, 5, 400


def compared_subjects(question: str) -> list[str]:
    """For "compare A and B isolation", "A isolation" and "B isolation". None if nothing is compared."""
    question = " ".join(question.split()).rstrip("?.!")
    if len(question) > _LONGEST_QUESTION or not (found := _COMPARES.search(question)):
        return []
    before, after = _ASKS.sub("", question[: found.start()]).strip(), question[found.end() :].strip()
    wording, shared = found[0].lower(), []
    if wording.endswith(" than"):
        is_asked = re.match(r"(?:why |when )?(?:is|are) ", question, re.IGNORECASE)
        if not is_asked or wording.startswith(("rather", "other")) or after[:1].isdigit():
            return []
        shared.append(found[0][: -len(" than")])
    if stands_between := re.match(r"(?:to|with|from|against) ", after, re.IGNORECASE):
        after = after[stands_between.end() :]
    if stands_between or wording.endswith((" than", "vs", "vs.", "versus")):
        listed = f"{before}\0{after}"
    else:
        listed = f"{before} {after}".strip()
        if not _BETWEEN.search(listed):
            listed = re.sub(r" (?:to|with|against) ", "\0", listed, count=1)
    subjects = [piece.strip() for piece in _BETWEEN.split(listed, _MOST_SUBJECTS - 1) if piece.strip()]
    subjects, rest = _up_to_the_aspect(subjects)
    if len(subjects) < 2:
        return []
    *opening, subjects[0] = _PREPOSITION.split(subjects[0])
    aspect = " ".join([*opening, *shared, rest]).split()
    if not all(0 < len(subject.split()) <= _LONGEST_SUBJECT for subject in subjects):
        return []
    return [" ".join([subject.strip(), *aspect]) for subject in subjects]


def _up_to_the_aspect(pieces: list[str]) -> tuple[list[str], str]:
    """The subjects, and the words after the last of them, which say in what they are compared."""
    for number, piece in enumerate(pieces[1:], 1):
        words, earlier = piece.split(), _PREPOSITION.split(pieces[number - 1])[-1].split()
        if preposition := _PREPOSITION.search(piece, 1):
            length = len(piece[: preposition.start()].split())
        elif all(map(_is_name, earlier)) and _is_name(words[0]):
            length = next((at for at, word in enumerate(words) if not _is_name(word)), len(words))
        else:
            length = max(len(earlier), 1) if number == len(pieces) - 1 else len(words)
        if length < len(words):
            rest = " ".join([*words[length:], *pieces[number + 1 :]])
            return [*pieces[:number], " ".join(words[:length]).rstrip(":")], _PREPOSITION.sub(" ", rest, count=1)
    return pieces, ""


def _is_name(word: str) -> bool:
    return not (word.isalpha() and word.islower())
