import json
import os
import time
from contextlib import aclosing
from importlib.util import find_spec

import pytest

from tests.excerpt.rank.pages import cost, filler, page, ranking
from tests.site import Response, Site
from websum.core.errors import ModelError
from websum.excerpt.semantic import SemanticTier

MODEL = os.environ.get("WEBSUM_TEST_RERANK_MODEL")
ANSWER = "Ibuprofen relieves migraines within an hour."
QUESTION = "what helps a sore skull"
DOCUMENT = page(filler(40), "## Remedies", ANSWER, filler(5, start=40))
GERMAN = page("## A", "Der Zug ist heute spät.", "## B", "Die Tablette hilft, und der Zug ist egal.")
# The scripted models know these meanings. The second half stands for knowing other languages.
ENGLISH = [("skull", "migraine")]
MULTILINGUAL = [*ENGLISH, ("музей", "museum"), ("kranke", "doctor"), ("şeker", "sugar"), ("Kopf", "Tablette")]


def meanings(text, known):
    return [float(any(word in text for word in pair)) for pair in known]


def reranker(known=ENGLISH, scores=(-11.0, 5.0), longest=10_000):
    def answer(request):
        sent = request.json
        if max(map(len, sent["documents"])) > longest:
            return Response({"error": {"message": "input is too large to process"}}, status=500)
        asked = meanings(sent["query"], known)
        fits = [any(map(min, asked, meanings(text, known))) for text in sent["documents"]]
        rows = [{"index": index, "relevance_score": scores[fit]} for index, fit in enumerate(fits)]
        return Response({"results": sorted(rows, key=lambda row: -row["relevance_score"])})

    return with_json(answer)


def embedder(known=ENGLISH):
    def answer(request):
        texts = list(enumerate(request.json["input"]))
        rows = [{"index": index, "embedding": [0.1, *meanings(text, known)]} for index, text in reversed(texts)]
        return Response({"data": rows}) if len(rows) <= 32 else Response("batch", status=413)

    return with_json(answer)


def with_json(answer):
    def route(request):
        request.json = json.loads(request.body)
        return answer(request)

    return route


async def refine(settings, found, seconds=60):
    async with aclosing(SemanticTier(settings)) as tier:
        return await tier.refine(found, deadline=time.monotonic() + seconds)


@pytest.mark.parametrize("scores", [(-11.0, 5.0), (0.0001, 0.9)])
@pytest.mark.parametrize("path", ["", "/v1/", "/v1/rerank"])
async def test_a_reranker_answers_a_question_that_shares_no_word(site, make_settings, scores, path):
    site.add("/v1/rerank", reranker(scores=scores))
    found = ranking(QUESTION, DOCUMENT)
    assert not found.matched
    refined = await refine(
        make_settings(rerank_url=site.origin + path, rerank_model="m", semantic_api_key="k-123"), found
    )
    assert [passage.text for passage in refined.pack(500, cost)] == [f"## Remedies\n\n{ANSWER}"]
    assert len(refined.passages) == len(found.passages)
    assert (site.requests[0].json["model"], site.requests[0].headers["Authorization"]) == ("m", "Bearer k-123")


def voyage(sent, scores):
    if sent.keys() - {"query", "documents", "model", "top_k"}:
        return Response({"detail": "Argument is not supported by our API"}, status=400)
    rows = [{"index": n, "relevance_score": score} for n, score in scores(sent["documents"])]
    return Response({"object": "list", "data": rows})


def tei(sent, scores):
    if "texts" not in sent:
        return Response("Failed to deserialize the JSON body into the target type: missing field `texts`", status=422)
    return Response([{"index": n, "score": score} for n, score in scores(sent["texts"])])


@pytest.mark.parametrize("server", [voyage, tei])
async def test_the_variants_of_the_rerank_format(site, make_settings, server):
    def scores(texts):
        return reversed([(n, 0.9 if ANSWER in text else 0.001) for n, text in enumerate(texts)])

    url = site.add("/rerank", with_json(lambda request: server(request.json, scores)))
    assert ANSWER in (await refine(make_settings(rerank_url=url), ranking(QUESTION, DOCUMENT))).passages[0].text


async def test_a_question_with_no_answer_still_matches_nothing(site, make_settings):
    settings = make_settings(rerank_url=site.add("/rerank", reranker()))
    assert not (await refine(settings, ranking("zebra", DOCUMENT))).matched


async def test_embeddings_find_it_too_and_a_page_is_embedded_once(site, make_settings):
    async with aclosing(SemanticTier(make_settings(embeddings_url=site.add("/v1/embeddings", embedder())))) as tier:
        for _ in range(2):
            site.requests.clear()
            refined = await tier.refine(ranking(QUESTION, DOCUMENT), deadline=time.monotonic() + 60)
            assert ANSWER in refined.passages[0].text
    assert [request.json["input"] for request in site.requests] == [[QUESTION]]


@pytest.mark.parametrize(("setting", "model"), [("rerank", reranker), ("embeddings", embedder)])
async def test_only_a_multilingual_model_judges_other_languages(site, make_settings, setting, model):
    found = ranking("Was ist gut für den Kopf im Zug?", GERMAN)
    settings = make_settings(**{f"{setting}_url": site.add(f"/{setting}", model(ENGLISH))})
    assert await refine(settings, found) is found
    site.add(f"/{setting}", model(MULTILINGUAL))
    assert await refine(settings, found) is not found


async def test_texts_too_long_for_the_server_are_sent_shorter(site, make_settings):
    settings = make_settings(rerank_url=site.add("/rerank", reranker(longest=200)))
    document = page(filler(), "## Remedies", ANSWER + " More of it." * 25)
    assert ANSWER in (await refine(settings, ranking(QUESTION, document))).passages[0].text


@pytest.mark.parametrize("setting", ["rerank", "embeddings"])
@pytest.mark.parametrize(
    ("response", "told"),
    [
        (Response("bad key k-123", status=401), "WEBSUM_SEMANTIC_API_KEY"),
        (Response("", status=501), "llama-server"),
        (Response("<html>"), "JSON"),
        (Response({"results": [], "data": []}), "each passage"),
        (Response([1]), "each passage"),
        (Response({"results": [{"index": 0, "relevance_score": None}], "data": [{"embedding": "x"}]}), "each passage"),
    ],
)
async def test_a_failure_names_its_cause_and_is_not_tried_again_at_once(site, make_settings, setting, response, told):
    url = site.add(f"/{setting}", lambda request: response)
    async with aclosing(SemanticTier(make_settings(**{f"{setting}_url": url}, semantic_api_key="k-123"))) as tier:
        for _ in range(2):
            with pytest.raises(ModelError, match=told) as raised:
                await tier.refine(ranking(QUESTION, DOCUMENT), deadline=time.monotonic() + 60)
    assert "k-123" not in str(raised.value)
    assert len(site.requests) == 1


async def test_a_closed_or_slow_endpoint(site, make_settings):
    with Site() as closed:
        pass
    with pytest.raises(ModelError, match="cannot be reached"):
        await refine(make_settings(rerank_url=closed.origin), ranking(QUESTION, DOCUMENT))
    with pytest.raises(ModelError, match="out of time"):
        await refine(make_settings(rerank_url=site.add("/rerank", "", delay=1)), ranking(QUESTION, DOCUMENT), 0.3)


async def test_the_reranker_serves_when_embeddings_fail(site, make_settings):
    settings = make_settings(rerank_url=site.add("/rerank", reranker()), embeddings_url=site.origin)
    assert ANSWER in (await refine(settings, ranking(QUESTION, DOCUMENT))).passages[0].text


@pytest.mark.skipif(find_spec("sentence_transformers") is not None, reason="the extra is installed")
async def test_a_local_model_needs_the_extra(make_settings):
    with pytest.raises(ModelError, match="`rerank` extra"):
        await refine(make_settings(rerank_model="any/model"), ranking(QUESTION, DOCUMENT))


EMBEDDER = os.environ.get("WEBSUM_TEST_EMBEDDINGS_MODEL")
needs_model = pytest.mark.skipif(not MODEL, reason="WEBSUM_TEST_RERANK_MODEL is not set")


@pytest.mark.rerank
@needs_model
async def test_a_real_cross_encoder_loads_in_the_background(make_settings, capfd):
    found = ranking("which medicine stops a headache", DOCUMENT)
    async with aclosing(SemanticTier(make_settings(rerank_model=MODEL))) as tier:
        tier.warm()
        with pytest.raises(ModelError, match="still loading"):
            await tier.refine(found, deadline=time.monotonic() + 1)
        refined = await once_loaded(tier, found)
    assert ANSWER in refined.passages[0].text
    assert capfd.readouterr().out == ""


@pytest.mark.rerank
@needs_model
async def test_a_folder_without_a_model_is_reported(make_settings, tmp_path):
    async with aclosing(SemanticTier(make_settings(rerank_model=str(tmp_path)))) as tier:
        with pytest.raises(ModelError, match=r"did not load.*WEBSUM_RERANK_MODEL"):
            await once_loaded(tier, ranking(QUESTION, DOCUMENT))


@pytest.mark.rerank
@pytest.mark.skipif(not EMBEDDER, reason="WEBSUM_TEST_EMBEDDINGS_MODEL is not set")
async def test_real_local_embeddings_answer_a_question_that_shares_no_word(make_settings):
    found = ranking(QUESTION, DOCUMENT)
    async with aclosing(SemanticTier(make_settings(embeddings_model=EMBEDDER))) as tier:
        assert ANSWER in (await once_loaded(tier, found)).passages[0].text
    assert not found.matched


async def once_loaded(tier, found):
    """One call waits for a minute, which a busy machine or a download can exceed."""
    for _ in range(5):
        try:
            return await tier.refine(found, deadline=time.monotonic() + 600)
        except ModelError as error:
            if error.code != "semantic_loading":
                raise
    pytest.fail("The model never loaded.")
