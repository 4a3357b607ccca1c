import json

import pytest
import yaml

from tests.convert.invariants import check_blocks
from tests.convert.seeded import seeded
from tests.convert.structure.reading import read
from websum.convert.structure.data import data_document
from websum.excerpt.lookup.values import Node

LOCKS = {"locks": {f"lock{n}": {"depth": n, "notes": [f"gate {g} of lock {n}" for g in range(20)]} for n in range(30)}}
STYLES = {
    "minified.json": lambda value: json.dumps(value, separators=(",", ":")),
    "indented.json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "block.yaml": lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True),
}


def assert_same_shape(node, value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    expected = {str(key): member for key, member in items}
    assert [member.name for member in node.members()] == list(expected)
    for name, member in expected.items():
        assert_same_shape(node.at(name), member)


@seeded(60)
def test_every_value_is_found_where_a_parser_finds_it(chance):
    keys = [chance.text("ab/~ :#-'\"\\é{[,", 5) for _ in range(8)]
    scalars = [None, 7, "", "long text " * 40, *(chance.text("ab #:-'\"\\\n{}[],/*", 8) for _ in range(4))]
    value = {key: chance.nested(keys, scalars, depth=3) for key in chance.some(keys, 3)}
    for name, write in STYLES.items():
        assert_same_shape(Node.root(read(name, write(value))), value)


@pytest.mark.parametrize("name", STYLES)
def test_a_block_is_a_whole_value_under_its_path(name):
    text = STYLES[name](LOCKS)
    document = read(name, text)
    assert document.markdown == text
    number = next(n for n, block in enumerate(document.blocks, 1) if "of lock 17" in document.block_text(block))
    passage = document.span(number, number)
    assert passage.headings == ("locks", "lock17")
    assert passage.text.count("of lock 17") == passage.text.count("of lock") == 20


@seeded(100)
def test_broken_text_still_has_sound_blocks(chance):
    pieces = chance.some([*"[]{},:\"'\\#-\n a", "//", "/*", "*/", "---\n", "k: ", "x" * 300, " " * 400], 40)
    for syntax in ("json", "yaml"):
        check_blocks(data_document("", "".join(pieces), syntax))


def test_items_far_into_a_long_array_keep_their_index():
    root = Node.root(read("a.json", json.dumps([[n, "a,b"] for n in range(3000)])))
    assert [root.scalar(str(n), "0") for n in (0, 41, 2999, 3000)] == ["0", "41", "2999", ""]


@pytest.mark.parametrize(
    ("name", "text", "path"),
    [
        ("a.json", '// top\n{\n  /* a } */ "a": 1, // it\'s\n  b: {\'c\': "found",},\n}', "b c"),
        ("a.jsonl", '{"a": 1}\n{"a": "found"}\n', "1 a"),
        ("cut.json", '{"a": {"b": "found", "c": [1, {"d": "unfinis', "a b"),
        ("a.yaml", "%YAML 1.2\n---\na: 1\n---\n# second\na: found\n", "1 a"),
        ("a.yaml", "a: |\n  b: text\n\n# note\nb: &x\n- c: 1\n  d: {e: [0, found]}\n", "b 0 d e 1"),
        ("a.yml", "{a: {url: http://x/y, b: found}}", "a b"),
        ("spec", "openapi: 3.1.0\ninfo:\n  title: found\n", "info title"),
    ],
)
def test_files_as_people_write_them(name, text, path):
    assert Node.root(read(name, text)).scalar(*path.split()) == "found"


def test_absurd_nesting_is_cut_by_size():
    assert max(block.level for block in read("a.json", "[0," * 50_000 + "]" * 50_000).blocks) <= 24
