"""This module cuts source code into its definitions, each with the comment and decorators above it.

One finder serves every language. With comments and strings blanked out, a statement is a line, the lines indented under
it, and those that close it. Unlike counting brackets, this recovers at the next line from whatever it misreads.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from websum.convert.markdown import with_anchors
from websum.convert.structure import MAX_DEPTH, MAX_PARTS, blocks_around, part_start
from websum.core.document import MAX_BLOCK_BYTES, Document, Part

# What the finder must know of each language: its comments, its strings and its habits.
# Every closing mark is optional, so that an unclosed one is read once and not again from each later opening.
_DOUBLE = r'"(?:[^"\\\n]++|\\(?s:.))*+"?'
_SINGLE = r"(?<!\w)[bfruBFRU]{0,2}'(?:[^'\\\n]++|\\(?s:.))*+'?"
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_LONG_DOUBLE = r'"(?:[^"\\]++|\\(?s:.))*+"?'
_TRIPLE = r'"""(?:[^"\\]++|\\(?s:.)|"(?!""))*+(?:""")?' + r"|[bfruBFRU]{0,2}'''(?:[^'\\]++|\\(?s:.)|'(?!''))*+(?:''')?"
_TEMPLATE = r"`(?:[^`\\]++|\\(?s:.))*+`?"
_REGEX = r"(?:(?<=[=(,:!&|?\[])|(?<=[=,:&|?n] ))/(?![/* ])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,400}+/"
_HEREDOC = r"<<[<~-]?(?:(?<=[<~-])|(?=['\"A-Z]))['\"]?(?P<tag>[A-Z][A-Z_]++)(?s:.*?)(?:\n[ \t]*+(?P=tag)\b|\Z)"
_STARS = r"/\*(?s:.*?)(?:\*/|\Z)"
_SLASHES = rf"//.*+|{_STARS}"
_HASH = r"(?<![$\\{])#.*+"
_POD = r"(?<![^\n])=[a-z](?s:.*?)(?:\n=(?:cut|end)\b|\Z)"


class Language(NamedTuple):
    """A Language holds the patterns of its comments and strings."""

    comment: str
    string: str
    has_bare_functions: bool = False  # Functions or methods are declared without a keyword: `int main(void) {`.
    has_labels: bool = False  # Lines such as `#if`, `public:` and `retry:` ignore the indentation around them.


_BY_NAMES = {  # File name endings, media subtypes and interpreters.
    "py pyi pyw pyx python nim gd": Language(_HASH, f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}"),
    "js mjs cjs jsx ts mts cts tsx javascript ecmascript typescript node vue svelte": Language(
        _SLASHES, f"{_DOUBLE}|{_SINGLE}|{_TEMPLATE}|{_REGEX}", True
    ),
    "c h cc cpp cxx hh hpp hxx cu m mm cs": Language(
        _SLASHES, rf'R"(?P<tag>\w{{0,16}})\((?s:.*?)(?:\)(?P=tag)"|\Z)|@"[^"]*+"?|{_DOUBLE}|{_CHARACTER}', True, True
    ),
    "java": Language(_SLASHES, f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}", True),
    "dart groovy gradle": Language(_SLASHES, f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}", True),
    "kt kts scala swift zig proto sol": Language(_SLASHES, f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}"),
    "go": Language(_SLASHES, f"`[^`]*+`?|{_DOUBLE}|{_CHARACTER}", has_labels=True),
    "rs": Language(_SLASHES, rf'\bb?r(?P<tag>#{{0,8}})"(?s:.*?)(?:"(?P=tag)|\Z)|{_LONG_DOUBLE}|{_CHARACTER}'),
    "php": Language(rf"{_SLASHES}|#(?!\[).*+", f"{_HEREDOC}|{_DOUBLE}|{_SINGLE}"),
    "rb ruby pl pm perl": Language(f"{_HASH}|{_POD}", f"{_HEREDOC}|{_DOUBLE}|{_SINGLE}"),
    "sh bash zsh shellscript ps1": Language(_HASH, f"{_HEREDOC}|{_DOUBLE}|{_SINGLE}", True),
    "ex exs jl r": Language(_HASH, f"{_TRIPLE}|{_DOUBLE}"),
    "lua": Language(r"--\[\[(?s:.*?)(?:\]\]|\Z)|--.*+", rf"\[\[(?s:.*?)(?:\]\]|\Z)|{_DOUBLE}|{_SINGLE}"),
    "sql": Language(rf"--.*+|{_STARS}", r"\$(?P<tag>\w{0,16})\$(?s:.*?)(?:\$(?P=tag)\$|\Z)|'[^']*+'?"),
    "graphql gql": Language(f"{_HASH}|{_TRIPLE}", _DOUBLE),
}
LANGUAGES = {name: language for names, language in _BY_NAMES.items() for name in names.split()}

_COMMENT = "\x01"  # This stands for each character of a comment.
_HEADER_LENGTH = 2000  # A definition is known by so many characters.
_SHORT_LINE = 160  # A definition on one line of at most so many characters is too small to be a Part.
_LOOSE = r'(?:\x01++|"++|private|protected)[ \t]*+'
_LABEL = r"|\#.*+|\w++(?:[ ](?i:(?:q_)?slots))?:[ \t\x01]*+"
# LOOSE stands for a line whose indentation says nothing. Up to 80 of them, or blank ones, may follow each other.
_STATEMENT = r"""
    ^(?P<indent> (?P<spaces> [ ]{1,7} (?=\S) ) | [ \t]*+ )
    (?: (?:LOOSE) $
      | \S.* [;}] [ \t\x01]*+ $
      | \S.*+ (?: (?: \n [ \t]*+ (?:LOOSE)? (?=\n) ){0,80}? \n
                  (?: (?P=indent) (?: [ \t]++\S | [)\]{>:] | \}(?=.*[{(\[:=])
                                | (?:where|rescue|ensure)\b(?![ ]*[=(:.]) )
                    | (?(spaces) \t[ \t]*+\S | (?!) )
                  ) .*+ )*+
        (?: (?: \n [ \t]*+ (?:LOOSE)? (?=\n) ){0,80}? \n (?P=indent) (?: \} | end\b(?![ ]*[=(:]) ) .*+ )? )
"""

_NAME = r"[^\W\d][\w$]*+|\$[\w$]*+"
_PATH = rf"(?:{_NAME})(?:(?:\.|::?)~?(?:{_NAME}))*+"
_GENERICS = r"(?:<(?:[^<>\n]|<(?:[^<>\n]|<[^<>\n]*+>)*+>)*+>)"
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_MODIFIERS = (
    r"(?:(?:export|default|declare|public|private|protected|internal|fileprivate|static|final|abstract|sealed|open"
    r"|async|override|virtual|inline|unsafe|extern(?: \"+)?|pub(?:\([\w :]+\))?|const|local|data|case|partial"
    r"|readonly|suspend|mutating|mutable|implicit|operator|infix|inner|annotation|enum|class|extend"
    r"|@\w++(?:\([^()\n]*+\))?) +)"
)
_FUNCTION_VALUE = rf"(?:async *)?(?:function\b|lambda\b|{_GENERICS}?(?:{_PARENTHESES}|\w++)(?::[^=;\n]++)? *=>)"


def _rule(kind: str, pattern: str) -> tuple[re.Pattern[str], str]:
    """Return the pattern of a definition, with any modifiers before it, and its kind."""
    return re.compile(rf"{_MODIFIERS}{{0,6}}(?:{pattern})"), kind


_KEYWORD_RULES = (
    _rule("function", rf"func +\((?:\w+ +)?\*?(?P<owner>\w+)[^()\n]*\) *(?P<name>{_NAME})(?=[(\[])"),
    _rule(
        "function",
        r"(?:def|defp|defmacro|cp?def|function|func|fun|fn|sub|proc|rpc|macro|macro_rules!)(?: +|(?= ?\*) ?\* ?)"
        rf"(?:{_GENERICS} *)?&?(?:self\.)?(?P<name>{_PATH}(?:-\w+)*+[?!]?)",
    ),
    _rule("type", rf"impl\b{_GENERICS}? *(?:[^{{\n]+ for +)?&?(?:\w+::)*(?P<name>{_NAME})"),
    _rule(
        "type",
        r"(?:class|interface|trait|module|defmodule|mod|namespace|object|record|protocol|extension|actor|message"
        rf"|service|contract|input|type|(?:struct|enum|union)(?! +\w++(?: *\*| +\w++ *[(=;,\[)])))"
        rf" +(?:[A-Z_\d]{{3,}}+(?:\([^()]*+\))? +(?!extends|implements|final|where)(?=\w))?"
        rf"(?!extends\b)(?P<name>{_PATH})",
    ),
    _rule(
        "function",
        r"(?i:create (?:or replace )?(?:\w+ )?(?:table|view|function|procedure|index|trigger|type) (?:if not exists )?)"
        r"[\"`]?(?P<name>[\w.]+)",
    ),
    _rule("function", rf"(?:(?:let|var|val) +)?(?P<name>{_PATH}) *(?::[^=\n]++)?(?:=|<-)\s*{_FUNCTION_VALUE}"),
    _rule("function", rf"(?P<name>{_NAME})\??: *{_FUNCTION_VALUE}"),
    _rule("value", rf"# *define +(?P<name>{_NAME})"),
)
_BARE_FUNCTION = re.compile(
    rf"(?P<type>(?:(?:[\w$.:@]++{_GENERICS}?|{_GENERICS})[\[\]?]*+[ \t*&]++){{0,10}}?)\*?[#~]?"
    rf"(?P<name>{_PATH}(?:(?<=operator) ?(?:\(\)|[^\w\s(]{{1,3}}))?)\??{_GENERICS}?\s*{_PARENTHESES}"
    r"(?:\s*:[^;{]*+|(?:[\w\s,.&<>*:\x01-]|(?<=\w) ?\((?:[^()]|\([^()]*+\))*+\))*+)(?P<next>\{|=>|(?:= *\w+)?;|\Z)"
)
_VALUE, _ = _rule(
    "value",
    rf"(?:(?:let|var|val|const|static|mut) +)*(?:[\w:<>,\[\]]++[ *]++){{0,4}}?(?P<name>{_PATH})(?:\[\w*\])* *"
    r"(?::[^=\n]++)?=(?![=>])",
)
_TYPEDEF_NAME = re.compile(rf"\A[^{{(]*+\([\w ]*\* *({_NAME})\)|\b({_NAME})(?:\[\w*\])* *;[ \t\x01]*\Z")
_NOT_A_NAME = re.compile(
    r"(?:if|else|elif|for|foreach|while|do|switch|case|catch|try|with|using|lock|fixed|synchronized|return|throw"
    r"|new|await|yield|delete|typeof|sizeof|function|assert|goto)\b"
)
_MEMBER_AFTER_ALL = re.compile(r"(?:delete|catch|return|throw|with|lock)[(<]|(?:synchronized|new) \w")
# Decorators, attributes, a template's parameters, and a return type on a line of its own.
_PREAMBLE = re.compile(r"@(?!end\b)|#\[|\[[A-Z\[]|template\b[^;{]*\Z|[\w$.]++ *=\Z")
_SECOND_NAME = re.compile(r"\s*+(?:([\w$.]++) *=\s+(?=[\w$.]++ *=\s)|typedef (?:struct|enum|union) (\w++)\s*+\{)")
_RETURN_TYPE = re.compile(r"[\w:][\w \t*&:<>,]*+(?<![:,])\x01*\Z")


class _Definition(NamedTuple):
    name: str
    kind: str  # A "type" holds definitions of its own. Those in a "function" count only if it is long.


def source_document(url: str, text: str, language: Language) -> Document:
    """Make a Document of source code, in which each definition is a Part or, if it is small, an anchor."""
    finder = _Finder(text, language)
    parts = list(finder.definitions(0, len(text)))[:MAX_PARTS]
    blocks = with_anchors(blocks_around(text, parts, (part.end for part in parts)), finder.other_names)
    return Document(url, text, blocks, is_markdown=False, syntax="source", parts=tuple(parts))


def _blanked(text: str, language: Language) -> str:
    """Return `text` with each comment and string as a run of one character, on one line and at its own length."""
    token = re.compile(rf"(?P<comment>{language.comment})|{language.string}|(?P<joint>\\\n)")
    return token.sub(
        lambda found: (_COMMENT if found["comment"] else " " if found["joint"] else '"') * len(found[0]), text
    )


def _second_names(code: str, start: int, end: int) -> set[str]:
    """Return a definition's other names, as in `a = b = function` and `typedef struct tag {`."""
    names = set()
    while found := _SECOND_NAME.match(code, start, end):
        names.add(found[1] or found[2])
        start = found.end()
    return names


class _Finder:
    """A _Finder finds the definitions of one file."""

    def __init__(self, text: str, language: Language) -> None:
        self._text, self._language, self._code = text, language, _blanked(text, language)
        # The names and offsets of definitions too small to be Parts, and the second names of Parts.
        self.other_names: list[tuple[str, int]] = []
        loose = _LOOSE + _LABEL * language.has_labels
        self._statement = re.compile(_STATEMENT.replace("LOOSE", loose), re.MULTILINE | re.VERBOSE)

    def definitions(self, start: int, end: int, depth: int = 0, holder: str = "") -> Iterator[Part]:
        """Yield the definitions between two offsets. `holder` is the kind of definition that they stand in."""
        code, floor = self._code, start
        preamble: int | None = None
        for statement in self._statement.finditer(code, start, end):
            line, first, last = statement.start(), statement.end("indent"), statement.end()
            if code[first] == _COMMENT and not statement[0].strip(" \t\x01"):
                continue
            has_body = (body := code.find("\n", first, last) + 1) > 0
            definition = self._definition(first, last, holder)
            if definition:
                opening = self._with_comment(line if preamble is None else preamble, floor)
                if last - first > _SHORT_LINE or has_body or opening < line or "\n" in self._text[first:last]:
                    yield Part(definition.name, part_start(self._text, opening), last)
                else:
                    self.other_names.append((definition.name, first))
                second_names = _second_names(code, preamble or line, last) - {definition.name}
                self.other_names += ((name, opening) for name in sorted(second_names))
            elif self._is_preamble(first, last):
                preamble = line if preamble is None else preamble
                continue
            kind = definition.kind if definition else holder
            if has_body and depth < MAX_DEPTH and (kind in ("", "type") or last - first > MAX_BLOCK_BYTES):
                yield from self.definitions(body, last, depth + 1, kind)
            preamble, floor = None, last + 1

    def _definition(self, start: int, end: int, holder: str) -> _Definition | None:
        """Return what the statement between two offsets defines, if anything."""
        code, header_end = self._code, min(end, start + _HEADER_LENGTH)
        for pattern, kind in _KEYWORD_RULES:
            if found := pattern.match(code, start, header_end):
                return _Definition(".".join(filter(None, (found.groupdict().get("owner"), found["name"]))), kind)
        if code.endswith("=", start, end):  # One name of several, as in `res.set =` above `res.header = function`.
            return None
        if code.startswith("typedef ", start):
            found = _TYPEDEF_NAME.search(code[start:header_end]) if end == header_end else None
            found = found or _TYPEDEF_NAME.search(code[max(start, end - 200) : end])
            return found and _Definition(found[1] or found[2], "value")
        if _NOT_A_NAME.match(code, start) and not (holder == "type" and _MEMBER_AFTER_ALL.match(code, start)):
            return None
        if self._language.has_bare_functions and (found := _BARE_FUNCTION.match(code, start, header_end)):
            is_declared = holder != "function" and bool(found["type"] or holder == "type")
            if is_declared or (found["next"] == "{" and (found["type"] or not self._is_c_body(holder))):
                return _Definition(found["name"], "function")
        if (found := _VALUE.match(code, start, header_end)) and (holder != "function" or found["name"].isupper()):
            return _Definition(found["name"], "value")
        return None

    def _is_c_body(self, holder: str) -> bool:
        """In a C function, `each(item) {` is a loop made by a macro and no definition."""
        return self._language.has_labels and holder == "function"

    def _is_preamble(self, start: int, end: int) -> bool:
        code = self._code
        is_type = self._language.has_labels and code[end + 1 : end + 2] != "\n" and _RETURN_TYPE.match(code, start, end)
        return bool(is_type or _PREAMBLE.match(code, start, end))

    def _with_comment(self, start: int, floor: int) -> int:
        """Move `start` up over the comment above. A blank line ends that, except before a documentation comment."""
        code, own = self._code, start
        while start > floor:
            end = start - 1 - (start == own and code.endswith("\n\n", floor, start))
            above = max(code.rfind("\n", floor, end) + 1, floor)
            line = code[above:end].strip()
            if not line or line.strip(_COMMENT) or self._text.startswith("#!", above):
                break
            if end < start - 1 and not (above and self._text[above:end].lstrip().startswith("/**")):
                break
            start = above
        return start
