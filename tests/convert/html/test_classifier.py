import json
import random

import pytest

from websum.convert.html import convert_html
from websum.convert.html.content.model import WEIGHTS_FILE, Classifier, Forest
from websum.core.document import View

PROSE = "<p>The survey is repeated every spring, and each station records depth, flow and temperature.</p>" * 6


def walk(tree, row):
    while isinstance(tree, list):
        feature, threshold, low, high = tree
        tree = low if row[feature] <= threshold else high
    return tree


def splits(tree):
    return [tree[:2], *splits(tree[2]), *splits(tree[3])] if isinstance(tree, list) else []


@pytest.mark.parametrize("stage", ["first", "second"])
def test_the_bitwise_forest_agrees_with_walking_each_tree(stage):
    trees, rng = json.loads(WEIGHTS_FILE.read_bytes())[stage], random.Random(0)
    thresholds = {}
    for feature, threshold in (split for tree in trees for split in splits(tree)):
        thresholds.setdefault(feature, []).append(threshold)
    rows = [
        {name: rng.choice(near) + rng.choice((-0.01, 0, 0.01)) for name, near in thresholds.items()} for _ in range(50)
    ]
    forest, columns = Forest(trees), {name: [row[name] for row in rows] for name in thresholds}
    scores = forest.scores(forest.narrow(forest.start(len(rows)), columns, range(len(rows))), 0)
    assert scores == pytest.approx([sum(walk(tree, row) for tree in trees) for row in rows])


def only_long_text():
    """A classifier that is sure of long text and rejects all else, which leaves the rest to the rules."""
    tree = ["size", 60, -9.0, 9.0]
    return Classifier({"cues": {"own": {}, "around": {}, "text": {}, "heading": {}}, "first": [tree], "second": [tree]})


def chosen(html):
    return convert_html(f"<div>Menu</div>{html}<div>Legal</div>", "", View(), model=only_long_text()).text


def test_rules_keep_the_headings_code_and_tables_of_documentation():
    table = "<table><tr><th>Flag</th><th>Use</th></tr><tr><td>-v</td><td>More</td></tr></table>"
    text = chosen(f"<div><h1>Guide</h1>{PROSE}<h2>Use</h2>{PROSE}<h2>Flags</h2>{table}<h2>Run</h2><pre>go</pre></div>")
    assert all(part in text for part in ("# Guide", "## Use", "## Flags", "| -v | More |", "## Run", "```\ngo\n```"))
    assert "Menu" not in text
    assert "Legal" not in text


def test_a_long_page_keeps_what_a_short_one_would_drop():
    tree = ["size", 30, -9.0, ["size", 60, -1.2, 9.0]]
    cues = {"own": {}, "around": {}, "text": {}, "heading": {}}
    model = Classifier({"cues": cues, "first": [tree], "second": []})
    doubtful = "<div>A closing remark of middling length and worth.</div>"
    short, long = (convert_html(f"<div>{PROSE * n}</div>{doubtful}", "", View(), model=model).text for n in (2, 100))
    assert "closing remark" not in short
    assert "closing remark" in long


def test_rules_leave_no_gap_in_running_text():
    assert "Do not.\n\n- Rinse\n- Dry" in chosen(f"<div>{PROSE}<p>Do not.</p><ul><li>Rinse<li>Dry</ul>{PROSE}</div>")


def test_rules_keep_every_post_with_its_author():
    def post(author, body, replies=""):
        return f'<div class="comment"><div class="author">{author}</div><div class="body">{body}</div>{replies}</div>'

    text = chosen(
        post("user_a", PROSE) + post("user_b", PROSE, post("user_c", "<p>Thanks!</p>")) + post("user_d", PROSE)
    )
    assert all(part in text for part in ("user_a", "user_b", "user_c\n\nThanks!", "user_d"))
    assert "Menu" not in text
