# ruff: noqa: E501  (a sample to a line)
import ast
import inspect
import json
import textwrap

import pytest

from tests.convert.invariants import check_blocks
from tests.convert.seeded import seeded
from tests.convert.structure.reading import parts, read
from websum.convert.structure.source import LANGUAGES, source_document

# A file's ending, the definition's name, and the text before it, its own text and the text after it.
DEFINITIONS = [
    ("py", "turn", "import os\n\n", '# Why.\n@cached(\n  2,\n)\nasync def turn(\n  a,\n):\n  """\ndef no():\n"""\n\n  pass', "\ntry:\n  a"),
    ("py", "turn", "class Mill:\n", "    def turn(self):\n# off\n        pass", "\n\n    def stop(self):\n        pass"),
    ("js", "res.turn", "var a = /[`'{]/\n\n", "/**\n * Doc.\n */\n\nres.spin =\nres.turn = function (a) {\n  return `\n}`\n};", "\nb()"),
    ("js", "turn", "(function () {\n", "  const turn = async (a) => {\n    b()\n  }", "\n})()"),
    ("ts", "turn", "export class Mill {\n", "  @bound\n  private async turn<T>(a: T): Promise<T> {\n    b()\n  }", "\n}"),
    ("js", "delete", "class Mill {\n", "  delete(a) {\n    b()\n  }", "\n}"),
    ("ts", "Mill", "", "export interface Mill<T> extends Base {\n  size: number\n}", "\n\nrun()"),
    ("go", "Mill.Turn", "package a\n\n", "// Turn turns.\nfunc (m *Mill) Turn() error {\nagain:\n\treturn nil\n}", "\n"),
    ("rs", "turn", "impl<'a> Mill<'a> {\n", "    /// Doc.\n    #[inline]\n    pub fn turn<T>(a: &'a T)\n    where\n        T: Copy,\n    {\n        b('}')\n    }", "\n}"),
    ("c", "turn", "#include <a.h>\n\n", "/* Doc. */\nstatic struct mill *\nturn(int a)\n{\n#if A\n\tb();\n#endif\nout:\n\treturn 0;\n}", "\n"),
    ("h", "mill_t", "", "typedef struct mill {\n  int a;\n} mill_t;", "\nint b;"),
    ("cpp", "Mill::Mill", "namespace a {\n\n", "template <class T>\nMill::Mill(T a)\n    : a_(a) {\n  b();\n}", "\n\n}  // a"),
    ("java", "turn", "public class Mill {\n", "    /** Doc. */\n    @Override\n    public <T> Map<T, int[]> turn(T a)\n        throws Jam {\n        b();\n    }", "\n}"),
    ("cs", "Turn", "namespace A\n{\n  class Mill\n  {\n", "    [Pure]\n    public int Turn(int a)\n    {\n      b();\n    }", "\n  }\n}"),
    ("kt", "turn", "", "suspend fun turn(a: Int): Int {\n    return a\n}", "\n"),
    ("swift", "turn", "extension Mill {\n", "    public func turn(_ a: Int) {\n        b()\n    }", "\n}"),
    ("rb", "turn?", "class Mill\nprivate\n", "  def turn?\n    <<~SQL\ndef no\n    SQL\n  rescue Jam\n    b\n  end", "\nend"),
    ("php", "turn", "<?php\nclass Mill\n{\n", "    public static function turn($a)\n    {\n        b();\n    }", "\n}"),
    ("sh", "turn", "#!/bin/sh\n", "turn() {\n  cat <<EOF\n}\nEOF\n}", "\nturn"),
    ("lua", "mill.turn", "", "-- Doc.\nfunction mill.turn(a)\n  b()\nend", "\nreturn mill"),
    ("sql", "mills", "", "CREATE TABLE IF NOT EXISTS mills (\n  a int\n);", "\nSELECT 1;"),
]  # fmt: skip


@pytest.mark.parametrize(("ending", "name", "before", "own", "after"), DEFINITIONS)
def test_a_definition_is_whole_with_its_comment(ending, name, before, own, after):
    assert parts(read(f"a.{ending}", before + own + after))[name] == own


def test_calls_and_control_flow_define_nothing():
    text = "describe('mill', function () {\n  if (a) {\n    b(c, {\n      d: 1\n    })\n  }\n  while (e) {\n    f()\n  }\n})\n"
    assert not read("a.js", text).parts


def test_a_script_is_known_by_its_first_line():
    assert "turn" in parts(read("mill", "#!/usr/bin/env python3\ndef turn():\n    pass\n"))


@pytest.mark.parametrize("module", [json.decoder, textwrap, ast])
def test_python_definitions_end_where_python_ends_them(module):
    text = inspect.getsource(module)
    ends = {(part.name, text.count("\n", 0, part.end) + 1) for part in read("a.py", text).parts}
    tops = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    assert tops and {(node.name, node.end_lineno) for node in tops} <= ends


TOKENS = [
    *"{}()\"'`#@;=\\\n\n\n\t ",
    "def f():",
    "int f() {",
    "class A",
    "a =",
    "/*",
    "*/",
    "//",
    "end",
    " " * 400,
    "x" * 700,
]


@seeded(100)
def test_any_text_has_sound_blocks(chance):
    check_blocks(source_document("", chance.text(TOKENS, 40), LANGUAGES[chance.choice(["py", "js", "c", "rb", "rs"])]))
