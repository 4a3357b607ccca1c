import pytest

from tests.excerpt.pages import survey
from tests.llm.chat_server import in_seconds
from tests.llm.fixtures import chat, make_model
from websum.core.budget import Budget
from websum.services import Services

__all__ = ["chat", "make_model"]


def picks_of(outcome):
    """The texts that the model picked, from what `start`'s function returns."""
    choice, text = outcome
    assert all(pick.text in text for pick in choice.picks)
    return [pick.text for pick in choice.picks]


@pytest.fixture
async def start(chat, site, make_settings):
    """Starts services on one store, and gives a function that chooses from pages served by `site`.

    The caller gives keywords unless told otherwise, so that every request holds a part of the page.
    """
    opened = []

    def open_services(**changes):
        opened.append(services := Services(make_settings(**{"base_url": chat.url, **changes})))

        async def choose(question, *pages, budget=1000, seconds=60, keywords=None, **options):
            keywords = ("unmatched" if question else "") if keywords is None else keywords
            urls = [site.add(f"/{n}.md", page, "text/markdown") for n, page in enumerate(pages or [survey()])]
            scopes = [(await services.reader.read(url)).document.whole() for url in urls]
            if services.model:
                await services.model.window()
            choice = await services.excerpter.choose(
                scopes, question, keywords=keywords, budget=budget, deadline=in_seconds(seconds), **options
            )
            passages = choice.pack(budget, Budget(budget).cost)
            assert sum(map(Budget(budget).cost, passages)) <= budget
            return choice, "\n".join(passage.text for passage in passages)

        return choose

    yield open_services
    for services in opened:
        await services.aclose()
