"""Small pages to rank, and the text that comes back."""

from dataclasses import replace

from hypothesis import strategies as st

from websum.convert import markdown_document
from websum.core.budget import Budget
from websum.core.document import Passage
from websum.excerpt.rank import rank

cost = Budget(100_000).cost
SUBJECTS = ("harbour", "orchard", "glacier", "foundry", "meadow", "lantern", "quarry", "vineyard", "canyon", "bakery")


def page(*blocks):
    return markdown_document("https://example.org/", "\n\n".join(blocks))


def filler(count=10, start=0):
    """Sections that no test asks about."""
    return "\n\n".join(
        f"## Note {number}\n\nThe {SUBJECTS[number % 10]} beside the {SUBJECTS[number * 3 % 7]} was calm on {number}."
        for number in range(start, start + count)
    )


def ranking(question, *documents):
    return rank([replace(document.whole(), links="strip") for document in documents], question)


def excerpts(question, document, room=200, **options):
    return [passage.text for passage in ranking(question, document).pack(room, cost, **options)]


def best(question, document):
    return ranking(question, document).passages[0].text


WORDS = st.lists(
    st.sampled_from(["pump", "Valve.", "seal:", "水泵。", "[a pump](/x)", "x" * 90, "\0", "7"]), min_size=1, max_size=60
).map(" ".join)
SHAPES = [
    "{0}",
    "# {0}",
    "### {0}",
    "**{0}**",
    "- {0}\n  - {0}\n- {0}",
    "```\n{0}\n\n{0}\n```",
    "| a |\n|---|\n| {0} |\n| {0} |",
    "> {0}",
    "t\n: {0}",
]
PAGES = st.lists(st.builds(str.format, st.sampled_from(SHAPES), WORDS), min_size=1, max_size=12).map(
    lambda blocks: page(*blocks)
)


@st.composite
def spans(draw, document):
    start = draw(st.integers(0, len(document.markdown) - 1))
    return Passage(document, start, draw(st.integers(start + 1, len(document.markdown))))
