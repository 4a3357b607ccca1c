import pickle
import re
import subprocess
import sys

import pytest
from langchain_core.tools import ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import RetrieversIntegrationTests, ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from pydantic import ValidationError

from tests.searchable import add_search
from websum import Settings, WebsumError
from websum.core.result import NextCall, Result
from websum.langchain import WebsumFetch, WebsumRetriever, WebsumSearch
from websum.text.tokens import count_tokens

QUERY = "how often is a failed job retried"


@pytest.fixture(autouse=True)
def urls(request, site, monkeypatch):
    for name, value in {"SEARXNG_URL": site.origin, "ALLOW_PRIVATE": "127.0.0.1", "BROWSER": "never"}.items():
        monkeypatch.setenv(f"WEBSUM_{name}", value)
    if request.instance:
        request.instance.origin = site.origin
    return add_search(site)


class TestRetriever(RetrieversIntegrationTests):
    retriever_constructor = WebsumRetriever
    retriever_query_example = QUERY


class Search:
    tool_constructor = WebsumSearch

    @property
    def tool_invoke_params_example(self):
        return {"query": QUERY, "exclude_domains": ["example.org"], "start_published_date": "2020-01-01"}


class Fetch:
    tool_constructor = WebsumFetch

    @property
    def tool_invoke_params_example(self):
        return {"url": f"{self.origin}/reference", "context": QUERY}


class TestSearchUnit(Search, ToolsUnitTests):
    pass


class TestSearchIntegration(Search, ToolsIntegrationTests):
    pass


class TestFetchUnit(Fetch, ToolsUnitTests):
    pass


class TestFetchIntegration(Fetch, ToolsIntegrationTests):
    pass


def test_whole_pages_and_their_metadata(urls):
    reference, heron = WebsumRetriever(k=2).invoke(QUERY)
    assert "salted hashes" in reference.page_content
    assert reference.metadata.keys() == {"id", "url", "title", "score", "published_date", "author"}
    assert (reference.metadata["url"], reference.metadata["author"]) == (urls[0], None)
    assert reference.metadata["published_date"] is None and reference.id.startswith("ws:")
    assert (heron.metadata["author"], heron.metadata["published_date"]) == ("Survey desk", "2026-03-01")


def test_whole_pages_are_not_cut_to_max_tokens(site):
    site.add("/reference", "".join(f"<p>Reading {n} was taken at dawn by the weir.</p>" for n in range(2000)))
    assert WebsumRetriever(k=1).invoke(QUERY)[0].page_content.count("at dawn") == 2000


async def test_pruned_context_and_a_sync_call_inside_a_running_loop():
    retriever = WebsumRetriever(k=1, content="pruned_context")
    (document,) = retriever.invoke(QUERY)
    assert "retried up to 5 times" in document.page_content and "salted hashes" not in document.page_content
    assert await retriever.ainvoke(QUERY) == [document]


def test_the_tool_returns_fenced_content_and_an_artifact():
    call = {"type": "tool_call", "id": "1", "name": "websum_search", "args": {"query": QUERY}}
    message = WebsumSearch(num_results=2, max_tokens=500).invoke(call)
    assert "<untrusted-web-content" in message.content and count_tokens(message.content) <= 500
    assert len(message.artifact["sources"]) == 2
    assert set(WebsumSearch().args) == {"query", "include_domains", "exclude_domains", "start_published_date"}


def test_the_models_filters_apply():
    assert "retried up to" not in WebsumSearch().invoke({"query": QUERY, "exclude_domains": ["127.0.0.1"]})
    assert "heron" not in WebsumSearch().invoke({"query": QUERY, "start_published_date": "2026-06-01T00:00:00Z"})


def test_failures(site):
    site.add("/search", "No", status=403)
    with pytest.raises(ToolException, match=r"search\.formats"):
        WebsumSearch().invoke({"query": QUERY})
    with pytest.raises(WebsumError):
        WebsumRetriever().invoke(QUERY)
    assert "404" in WebsumFetch(handle_tool_error=True).invoke({"url": site.origin + "/missing"})
    with pytest.raises(ValidationError):
        WebsumSearch(num_results=26)


async def test_tools_take_a_bare_string_and_what_small_models_send(urls):
    assert "heron" in WebsumFetch().invoke(urls[1]) and "heron" in await WebsumSearch().ainvoke("heron")
    assert "heron" in WebsumFetch().invoke({"url": urls[1], "start": "", "context": None, "find": "", "follow": ""})
    assert "heron" not in WebsumSearch().invoke({"query": QUERY, "exclude_domains": "a.example, 127.0.0.1"})
    assert "heron" in WebsumSearch().invoke({"query": QUERY, "include_domains": "", "start_published_date": ""})
    for tool in (WebsumSearch(), WebsumFetch()):
        assert "anyOf" not in str(convert_to_openai_tool(tool))


def test_a_next_call_is_one_that_the_model_can_make(urls):
    cut = WebsumSearch(max_tokens=200).invoke(QUERY)
    assert "of 5 results" in cut and "search(" not in cut
    opening = WebsumFetch(name="read_page", max_tokens=200).invoke({"url": urls[0], "start": 1})
    assert re.search(r'read_page\(url="ws:\w+@1", start=\d+\)$', opening) and count_tokens(opening) <= 200


def test_a_next_call_keeps_what_makes_it_differ_from_the_last():
    def reworded(*calls):
        first, *further = (NextCall("fetch_url", {"url": "a.example", **arguments}) for arguments in calls)
        result = WebsumFetch(name="read_page")._with_own_next_call(Result(next=first, further=tuple(further)))
        return list(map(str, filter(None, (result.next, *result.further))))

    assert reworded({"format": "image"}, {"follow": True, "max_tokens": 200}, {"keywords": "weir"}) == [
        'read_page(url="a.example", follow=true)',
        'read_page(url="a.example", keywords="weir")',
    ]


def test_the_retriever_marks_gaps_and_takes_filters_per_call(site):
    filler = "".join(f"<h2>Lot {n}</h2><p>{'Bakers knead rye dough before dawn. ' * 20}</p>" for n in range(12))
    site.add("/reference", f"<p>The zeppelin is moored.</p>{filler}<h2>End</h2><p>The zeppelin has gone.</p>")
    retriever = WebsumRetriever(k=1, content="pruned_context")
    text = retriever.invoke("zeppelin")[0].page_content
    assert text.index("moored") < text.index("\n\n[…]\n\n") < text.index("gone")
    assert retriever.invoke("zeppelin", exclude_domains=["127.0.0.1"]) == []
    with pytest.raises(TypeError, match="top_k"):
        retriever.invoke("zeppelin", top_k=1)


def test_a_copy_obeys_its_own_settings_and_a_used_component_can_be_pickled():
    retriever = WebsumRetriever(k=1)
    strict = retriever.model_copy(update={"settings": Settings.load(blocked_domains="127.0.0.1")})
    assert retriever.invoke(QUERY) and not strict.invoke(QUERY)
    assert pickle.loads(pickle.dumps(retriever)).invoke(QUERY)


def test_a_script_ends_quietly_and_so_does_a_child_that_it_forks():
    forks = sys.platform == "linux"  # Elsewhere a fork is not safe.
    script = f"""
import os
from websum.langchain import WebsumRetriever
retriever = WebsumRetriever(k=1)
retriever.invoke("job")
if pid := {forks} and os.fork():
    os.waitpid(pid, 0)
print(len(retriever.invoke("job", k=3 if pid else 2)))
"""
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2\n3\n" if forks else "2\n", "")
