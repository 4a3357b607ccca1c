"""What keeps the source easy to find one's way in. import-linter holds the layers."""

import ast
from collections import defaultdict

import websum
from tests.readme import ROOT


def test_no_two_classes_have_the_same_name():
    homes = defaultdict(list)
    for path in (ROOT / "websum").rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_every_public_name_loads():
    assert all(getattr(websum, name) for name in websum.__all__)
