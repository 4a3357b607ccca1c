"""What the definition finder must know of each programming language: its comments, strings and habits."""

from __future__ import annotations

from typing import NamedTuple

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
