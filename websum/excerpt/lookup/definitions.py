"""The definitions in source code that a question or a `#fragment` names."""

from __future__ import annotations

import re
from typing import NamedTuple

from websum.core.document import Block, Document, Passage
from websum.excerpt.lookup.answer import Lookup, lookup_in
from websum.text.words import fold, is_stop_word

_IDENTIFIER = re.compile(r"(?P<tick>`)?(?P<name>[\w$]+(?:(?:\.|::|#|->|-)[\w$]+)*)(?P<call>\()?")
_SEPARATOR = re.compile(r"\.|::?|#|->")
_LIKE_CODE = re.compile(r"[_$.:#>\d]|.[A-Z]")
_KINDS = "function|func|fn|def|method|class|struct|type|interface|enum|trait|macro|constant|helper|decorator"
_BEFORE_A_NAME = re.compile(rf"(?:^|\b(?:of|for|does|is|show|me|and|{_KINDS})(?: the)? )\Z", re.IGNORECASE)
_AFTER_A_NAME = re.compile(
    rf"\W*$|[,?]| (?:{_KINDS}|implement\w*|defined|do|works?|takes?|accepts?|returns?|signature|source|and|with|in)\b"
)
_WANTS_CODE = re.compile(r"\b(?:source|implement|body|code|defin|show|full|whole|complete|how does)", re.IGNORECASE)
_WANTS_SIGNATURE = re.compile(
    r"\b(?:signature|param|argument|options|defaults?|docs?\b|docstring|documentation|fields|what does)", re.IGNORECASE
)
_WANTS_USES = re.compile(r"\b(?:call(?:s|ed|ers?)|used|uses|usages?|references?)\b", re.IGNORECASE)
_WANTS_A_LIST = re.compile(
    r"\b(?:list|all|every|what|which)(?: the| of| are)*(?: public| exported)? (?:methods|functions|classes|definitions)"
    r"(?:\W*$| (?:of|in|on|does|are (?:there|defined|available|in|on))\b)",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"(?:[ \t]*+[@#].*+\n)*+(?P<own>[^(\n]*+(?:\((?:[^()]|\([^()]*+\)){0,1500}+\))?.{0,200})")
_COMMENTS = re.compile(r"(?:\s*+(?://.*+|#(?!\[| *define).*+|--.*+|/\*(?s:.*?)\*/)\n++)*+")
_HEADER = re.compile(
    r'(?s:.{0,3000}?)(?:[{:]|=>) *(?:#.*)?(?=\n)(?:\s*+r?(?P<quotes>"""|\'\'\')(?s:.*?)(?P=quotes))?|.*'
)
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "new", "init")
_SHORT = 1500  # A definition with fewer characters is never divided.
_MOST_NAMESAKES = 12  # With more definitions of a name, ranking does better.
_MOST_OVERLOADS = 100
_CONDITION = re.compile(r"[ \t]*+(?:if|elif|else|try|except|catch|case|\} ?else)\b|# *(?:if|el)")
_CONDITION_REACH = 4000  # This many characters before a definition are searched for the condition that it stands under.


class Declaration(NamedTuple):
    """Where a name is defined."""

    path: tuple[str, ...]  # The names of those that hold it, then its own, each divided at its dots.
    depth: int
    start: int
    end: int


def look_up_definitions(scope: Passage, question: str) -> Lookup | None:
    """Find the definitions that a question names, or list the members that it asks for."""
    document = scope.document
    known = [found for found in _definitions(document) if scope.start <= found.start and found.end <= scope.end]
    sure: list[Declaration] = []
    likely: list[Declaration] = []
    is_all_found = True
    for word in _IDENTIFIER.finditer(question[:1000]):
        name = word["name"]
        if word["tick"] or word["call"] or _LIKE_CODE.search(name):
            sure += (found := _named(known, name))
            is_all_found &= bool(found) or not word["tick"]
        elif not is_stop_word(name, "en") and (name[0].isupper() or not re.fullmatch(_KINDS, name)):
            is_set_off = _BEFORE_A_NAME.search(question, 0, word.start()) and _AFTER_A_NAME.match(question, word.end())
            if (
                is_set_off
                or re.match(rf" (?:{_KINDS})\b", question[word.end() :])
                or (name[0].isupper() and word.start())
            ):
                likely += _named(known, name, exactly=True)
    chosen = _members_named(known, sure + likely) or list(dict.fromkeys(sure or likely))
    if _WANTS_A_LIST.search(question) and len(chosen) <= 1:
        return _listing(scope, known, chosen[0] if chosen else None, is_all=len(question.split()) < 9)
    if not chosen or len(chosen) > _MOST_NAMESAKES:
        return None
    wants_signature = bool(_WANTS_SIGNATURE.search(question)) and not re.search(
        r"(?i)\b(?:source|body|implem)", question
    )
    is_asked_for = wants_signature or bool(_WANTS_CODE.search(question)) or len(question.split()) <= 2
    pieces = [_pieces(document, known, definition, wants_signature) for definition in chosen]
    if not is_asked_for:  # The question only mentions them, and ranking will find the lines that matter in a long one.
        pieces = [own for own, found in zip(pieces, chosen, strict=True) if found.end - found.start < 3 * _SHORT]
    passages = [own[0] for own in pieces] + [piece for own in pieces for piece in own[1:]]
    passages += filter(None, (_condition_above(document, definition) for definition in chosen if passages))
    return lookup_in(scope, passages, is_complete=is_asked_for and is_all_found and not _WANTS_USES.search(question))


def definitions_named(document: Document, name: str) -> list[Passage]:
    """Every definition of a name. Overloads that follow each other are one passage."""
    runs: list[Passage] = []
    for found in sorted(_named(_definitions(document), name)[:_MOST_OVERLOADS], key=lambda found: found.start):
        if runs and not document.markdown[runs[-1].end : found.start].strip():
            runs[-1] = Passage(document, runs[-1].start, max(runs[-1].end, found.end))
        else:
            runs.append(Passage(document, found.start, found.end))
    return runs


def _condition_above(document: Document, definition: Declaration) -> Passage | None:
    """The line, such as `if windows:` or `#else`, that says when a definition is the one in force."""
    text, start = document.markdown, definition.start
    own_indent = len(line := text[start : definition.end]) - len(line.lstrip(" \t"))
    for line in reversed(text[max(start - _CONDITION_REACH, 0) : start].splitlines(keepends=True)):
        start -= len(line)
        is_holder = len(line) - len(line.lstrip(" \t")) < own_indent
        if line.strip() and (is_holder or not own_indent):
            is_condition = document.syntax and _CONDITION.match(line) and (is_holder or line.startswith("#"))
            return Passage(document, start, start + len(line.rstrip())) if is_condition else None
    return None


def _definitions(document: Document) -> list[Declaration]:
    """All of a file's definitions, in order."""
    found: list[Declaration] = []
    holders: list[Declaration] = []
    text = document.markdown
    for block in document.blocks:
        while holders and holders[-1].end <= block.start:
            holders.pop()
        outer = holders[-1].path if holders else ()
        if part := document.part_of(block):
            holders.append(Declaration((*outer, *_SEPARATOR.split(part.name)), len(holders), part.start, part.end))
            found.append(holders[-1])
        # In source code, an anchor is a definition of one line, or a second name of the block's Part.
        for name in dict.fromkeys(block.anchors) if document.syntax else ():
            own = _SEPARATOR.split(name)[-1]
            path, depth = (*outer, *_SEPARATOR.split(name)), len(holders) - bool(part)
            spans = [(part.start, part.end)] if part else _lines_defining(text, own, block)
            found += (Declaration(path, depth, start, end) for start, end in spans)
    return found


def _lines_defining(text: str, name: str, block: Block) -> list[tuple[int, int]]:
    """The first line of a block that has `name`, and each later one that gives it another value."""
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    lines = list(re.compile(rf"^.*?{word}.*", re.MULTILINE).finditer(text, block.start, block.end))
    sets_it = re.compile(rf"# *define +{word}|{word} *(?::[^=\n]++)?=(?!=)")
    return [line.span() for line in lines if line is lines[0] or sets_it.search(line[0])] or [(block.start, block.end)]


def _named(known: list[Declaration], name: str, exactly: bool = False) -> list[Declaration]:
    """The definitions that match most of a qualified name, and of these the outermost. `_.map` finds `map`."""
    steps = tuple(step for step in _SEPARATOR.split(name) if step != "prototype")
    found = [definition for definition in known if definition.path[-1] == steps[-1]] if steps else []
    if steps and not (found or exactly):
        found = [definition for definition in known if fold(definition.path[-1]) == fold(steps[-1])]
    if len(steps) > 1 and any(definition.path[-1] == steps[-2] for definition in known):
        found = [d for d in found if steps[-2] in d.path[:-1]] or [d for d in found if not steps[-2][0].isupper()]

    def closeness(definition: Declaration) -> tuple[int, bool, int]:
        is_alias = definition.end - definition.start < 80 and len(definition.path) > definition.depth + 1
        return sum(step in definition.path for step in steps), not is_alias, -definition.depth

    best = max(map(closeness, found), default=None)
    return [definition for definition in found if closeness(definition) == best]


def _members_named(known: list[Declaration], named: list[Declaration]) -> list[Declaration]:
    """In `the send method of Session`, the class only says which method is meant."""
    names = {definition.path[-1] for definition in named}
    return [found for found in known if found.path[-1] in names and names & {*found.path[:-1]} - {found.path[-1]}]


def _listing(scope: Passage, known: list[Declaration], holder: Declaration | None, is_all: bool) -> Lookup | None:
    """The signatures of a type's members, or of what a file defines at its top."""
    members = [d for d in known if (d.path[:-1] == holder.path if holder else d.depth == 0)]
    text, signatures = scope.document.markdown, []
    for member in members:
        comments = _COMMENTS.match(text, member.start, member.end)
        signature = _SIGNATURE.match(text, comments.end() if comments else member.start, member.end)
        # It is no variable.
        if signature and not re.match(r"[^(]*= *+(?!function|async|\(|\w+ =>|$)", signature["own"]):
            signatures.append(Passage(scope.document, *signature.span("own"), path=member.path[-2:-1]))
    return lookup_in(scope, signatures, is_complete=is_all)


def _pieces(
    document: Document, known: list[Declaration], definition: Declaration, wants_signature: bool
) -> list[Passage]:
    """Divide a long definition into its comment and code, or into its header and its constructor's."""
    text, (path, _, start, end) = document.markdown, definition
    if end - start <= _SHORT or not document.syntax:
        return [Passage(document, start, end)]
    comments = _COMMENTS.match(text, start, end)
    code = comments.end() if comments else start
    if not wants_signature:
        return [Passage(document, code, end), Passage(document, start, start + len(text[start:code].rstrip()))]
    header = _HEADER.match(text, code, end)
    header_end = header.end() if header else end
    members = [d for d in known if d.depth == definition.depth + 1 and start < d.start < end]
    makers = [member for member in members if member.path[-1] in (*_CONSTRUCTORS, path[-1])]
    rest = [piece for maker in makers for piece in _pieces(document, known, maker, True)]
    is_record = not members and "(" not in text[code:header_end]  # Its fields are its signature.
    if is_record or (not makers and end - header_end < 2 * _SHORT):
        rest = [Passage(document, header_end + 1, end)]
    return [Passage(document, start, header_end), *rest]
