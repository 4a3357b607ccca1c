import json

import pytest

from tests.convert.structure.reading import read
from tests.convert.structure.test_prose import REST, RFC
from websum.core.document import Passage
from websum.excerpt.entries import entry_around
from websum.excerpt.lookup import look_up, opening_block
from websum.excerpt.lookup.fragments import place_of

STEPS = "".join(f"        step({n})\n" for n in range(120))
SOURCE = f'''\
# Copyright the millers.

LIMIT = 3
OTHER = 4

def grind(grain):
    return "top"

class Mill:
    """A mill."""

    def __init__(self, size=2):
        self.size = size

    # Slow.
    def grind(self, fine=True):
        """Grinds."""
{STEPS}
class Kiln:
    def grind(self):
        return "kiln"

    def get(self):
        return "got"
'''
DOCUMENT = read("mill.py", SOURCE)


def texts(question):
    found = look_up(DOCUMENT.whole(), question)
    return [passage.text.strip() for passage in found.passages] if found else []


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Show the source of grind", ['def grind(grain):\n    return "top"']),
        ("Kiln.grind", ['def grind(self):\n        return "kiln"']),
        ("the body of the grind method of Kiln", ['def grind(self):\n        return "kiln"']),
        ("What is `LIMIT`?", ["LIMIT = 3"]),
        ("List the methods of Mill", ["def __init__(self, size=2):", "def grind(self, fine=True):"]),
        ("Which functions are defined?", ["def grind(grain):", "class Mill:", "class Kiln:"]),
        ("How do I get flour?", []),
        ("source of Kiln.__init__", []),
    ],
)
def test_a_question_names_a_definition(question, expected):
    assert texts(question) == expected


def test_a_long_definition_leads_with_the_half_that_was_asked_for():
    code, comment = texts("the implementation of Mill.grind")
    assert code.startswith("def grind") and code.endswith("step(119)") and comment == "# Slow."
    assert texts("parameters of Mill.grind")[0] == '# Slow.\n    def grind(self, fine=True):\n        """Grinds."""'
    assert texts("parameters of Mill")[1].startswith("def __init__(self, size=2)")


def test_a_question_about_uses_is_left_open():
    assert not look_up(DOCUMENT.whole(), "Show where grind() is called").is_complete


def test_a_hit_brings_the_rest_of_its_definition():
    start = SOURCE.index("        step(70)")
    text = entry_around(Passage(DOCUMENT, start, start + 16)).passage.text
    assert text.startswith("    # Slow.") and text.endswith("step(119)")


def test_a_question_names_sections_by_number():
    whole = read("rfc.txt", RFC).whole()
    found = look_up(whole, "Show sections 1.1.1 and A.1")
    assert [passage.text.split()[0] for passage in found.passages] == ["1.1.1.", "A.1."] and found.is_complete
    assert look_up(whole, "What does section 9 say?") is None


def test_the_opening_skips_a_licence_and_mdx_source():
    assert DOCUMENT.span(*[opening_block(DOCUMENT.whole())] * 2).text.lstrip().startswith(("LIMIT", "def grind"))
    page = read("a.mdx", "export const A = () => {\n" + "  draw();\n\n" * 400 + "};\n\n# Mills\n\nText.\n")
    assert page.block_text(page.blocks[opening_block(page.whole()) - 1]) == "# Mills"
    assert opening_block(read("a.md", "# Mills\n\n```js\nimport a from 'a'\n```\n\nText.\n").whole()) == 1


DATA = json.dumps({"paths": {"/a/b": {"get": {"operationId": "getB"}}}, "m~n": [1, {"deep": 2}], "openapi": "3"})


@pytest.mark.parametrize(
    ("name", "text", "fragment", "start", "end"),
    [
        ("a.py", SOURCE, "grind", "def grind(grain)", '"top"'),
        ("a.py", SOURCE, "Mill.grind", "# Slow.", "step(119)"),
        ("a.py", SOURCE, "kiln", "class Kiln", '"got"'),
        ("a.py", SOURCE, "OTHER", "OTHER", "= 4"),
        ("a.ts", "function f(a: 1): 1;\nfunction f(a) {\n  b()\n}\nc()", "f", "function f(a: 1)", "}"),
        ("a.json", DATA, "/paths/~1a~1b/get", '"get"', '"getB"}'),
        ("a.json", DATA, "/paths//a/b/get", '"get"', '"getB"}'),
        ("a.json", DATA, "/m~0n/1", '{"deep"', "2}"),
        ("a.json", DATA, "m~n[1].deep", '"deep"', "2"),
        ("a.json", DATA, "deep", '"deep"', "2"),
        ("a.json", DATA, "operation/getB", '"get"', '"getB"}'),
        ("rfc.txt", RFC, "section-1.1.1", "1.1.1.", "it stops."),
        ("rfc.txt", RFC, "appendix-A.1", "A.1.  Rye", "it stops."),
        ("rfc.txt", RFC, "wheels", "1.  Wheels", "it stops."),
        ("rfc.txt", RFC, "page-1", "Abstract", "[Page 1]"),
        ("a.rst", REST, "the-wheel", "Wheel\n===", "======  ====="),
        ("a.rst", REST, "Wheel.turn", ".. method::", "Turns it."),
        ("a.md", "## 1.1.0 (2020)\n\nb\n\n## 1.0.0 (2019)\n\na\n", "v1.1.0", "## 1.1.0", "b"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fragment_selects(name, text, fragment, start, end):
    shown = place_of(read(name, text), fragment, has_own_lines=True).span.text.strip()
    assert shown.startswith(start) and shown.endswith(end)


@pytest.mark.parametrize(
    ("name", "text", "fragment"),
    [
        ("a.py", SOURCE, "Kiln.fire"),
        ("a.json", DATA, "/paths/x"),
        ("a.json", json.dumps({"a": {"b": "long " * 400}}), "/b"),
        ("a.json", DATA, "/m~0n/2"),
        ("a.txt", RFC, "section-9"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fragment_may_select_nothing(name, text, fragment):
    assert place_of(read(name, text), fragment, has_own_lines=True) is None
