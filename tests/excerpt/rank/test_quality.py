"""Seeded manuals in which only one kind of sign tells the answer from its rivals, so that every sign is needed."""

import json
import random
import re
from importlib.resources import files
from statistics import mean

import pytest

from tests.excerpt.rank.pages import cost, page
from websum.excerpt.rank import rank
from websum.excerpt.rank.model import WEIGHTS_FILE, RankerModel

NOUNS = """sluice
hopper spindle bellows crank gasket ladle mallet nozzle pulley rudder shackle trowel winch anvil bobbin
chisel dowel easel funnel girder hinge kiln lathe mortar oar piston rivet sickle tiller""".split()  # noqa: SIM905
ANSWER = "Zed"
MANUALS = 12


def sentence(rng, *given):
    one, two, three = rng.sample(NOUNS[10:], 3)
    return f"The {' '.join(given) or one} rests beside the {two} until the {three} has cooled."


def by_title(rng, a, b, c):
    rivals = [f"## Notes {n}\n\n{sentence(rng, f'{a}_{b}')}" for n in range(3)]
    return f"What does {a}_{b} do?", "", f"## {a}_{b}\n\n{ANSWER}. {sentence(rng)}", rivals


def by_keywords(rng, a, b, c):
    rivals = [f"## Notes {n}\n\n{sentence(rng, a)}" for n in range(3)]
    return f"how do I quieten the {a}", f"{b}, {c}", f"## Care\n\n{ANSWER}. {sentence(rng, b, c)}", rivals


def despite_wrong_keywords(rng, a, b, c):
    rivals = [f"## Notes\n\n{sentence(rng, c)}"]
    return f"{a} {b}", f"{c}, zebra, walrus, ocelot", f"## Care\n\n{ANSWER}. {sentence(rng, a, b)}", rivals


def by_related_word(rng, a, b, c):
    rivals = [f"## Notes {n}\n\n{sentence(rng, a)}" for n in range(3)]
    return f"{a} folder", "", f"## Care\n\n{ANSWER}. {sentence(rng, a, 'directory')}", rivals


def by_parent(rng, a, b, c):
    rivals = [f"## Model {n}\n\n{sentence(rng)}\n\n### Limits\n\n{sentence(rng, b)}" for n in range(3)]
    return f"{a} {b}", "", f"## {a}\n\n{sentence(rng)}\n\n### Limits\n\n{ANSWER}. {sentence(rng, b)}", rivals


def by_being_code(rng, a, b, c):
    rivals = [f"## Notes {n}\n\n{sentence(rng, a, b)}" for n in range(3)]
    return (
        f"example of {a} {b}",
        "",
        f"## Care\n\n```\n{ANSWER} = open({a}, {b})\n{ANSWER}.close(wait=True)\n```",
        rivals,
    )


def despite_contents(rng, a, b, c):
    rivals = ["## Contents\n\n" + "\n".join(f"- [{a} {b} {noun}](https://a.org/{noun})" for noun in NOUNS[10:14])]
    return f"{a} {b}", "", f"## Care\n\n{ANSWER}. {sentence(rng, a, b)}", rivals


# Each kind of question, with the features without which the ranker does worse on it.
KINDS = {
    by_title: "title|path|defined",
    by_keywords: "keyword|^score|place_by",
    despite_wrong_keywords: "question|terms|rare|^score|place_by",
    by_related_word: "related|question_score|^score|place_by",
    by_parent: "question|rare",
    by_being_code: "code",
    despite_contents: "signpost",
}


def manuals(kind):
    rng = random.Random(kind.__name__)
    for _ in range(MANUALS):
        question, keywords, answer, rivals = kind(rng, *rng.sample(NOUNS[:10], 3))
        others = [f"## Part {number}\n\n{sentence(rng)} {sentence(rng)}" for number in range(25)]
        sections = rng.sample([answer, *rivals, *others], 26 + len(rivals))
        yield page("# Mill", sentence(rng), *sections).whole(), question, keywords


def chance_of_answer(kind, model=None):
    rankings = (rank([manual], question, keywords, model) for manual, question, keywords in manuals(kind))
    return mean(
        sum(share for unit, share in found.verdicts[0].shares.items() if ANSWER in found.hit(unit).passage.text)
        for found in rankings
    )


def without(features):
    weights = json.loads(files("websum.excerpt.rank").joinpath(WEIGHTS_FILE).read_text(encoding="utf-8"))
    zeroed = {name: 0 for name in weights["unit"] if re.search(features, name)}
    return RankerModel.of(weights | {"unit": weights["unit"] | zeroed})


@pytest.mark.parametrize("kind", KINDS)
def test_each_sign_finds_its_answers(kind):
    chance = chance_of_answer(kind)
    assert chance > 0.5
    assert chance_of_answer(kind, without(KINDS[kind])) < chance - 0.1


@pytest.mark.parametrize("kind", [by_title, by_keywords, by_parent, despite_contents])
def test_the_page_that_answers_is_told_from_one_that_does_not(kind):
    for manual, question, keywords in manuals(kind):
        mention = page(
            *(sentence(random.Random(n)) for n in range(20)), sentence(random.Random(0), question.split()[0])
        )
        found = rank([mention.whole(), manual], question, keywords)
        assert found.pages_answered[0] + 0.3 < found.pages_answered[1] == rank([manual], question, keywords).answered
        assert ANSWER in "".join(passage.text for passage in found.pack(150, cost))
