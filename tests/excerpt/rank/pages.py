"""Small pages to rank, and the text that comes back."""

from dataclasses import replace

from websum.convert import markdown_document
from websum.core.budget import Budget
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
