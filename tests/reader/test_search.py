import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.store.pages import save
from websum.store import Store

LANGUAGES = {
    "Größe": "Die GRÖSSE der Straße wird gemessen.",
    "cafe": "Le café ouvre à midi.",
    "潮汐": "月球的引力造成了海洋潮汐现象。",
    "猫": "我家有一只小猫",
    "カレンダー": "潮見表はｶﾚﾝﾀﾞｰとして配られます。",
    "조수": "달은 조수를 일으킵니다.",
    "น้ำขึ้น": "ดวงจันทร์ทำให้เกิดน้ำขึ้นน้ำลง",
    "ज्वार": "चंद्रमा से ज्वार आता है।",
    "приливы": "О ПРИЛИВАХ писали давно.",
    "القمر": "يسبب القَمَر المد.",
    "παλιρροια": "Η παλίρροια έρχεται.",
    "istanbul": "İSTANBUL kıyısında gelgit azdır.",
    "measuring": "Depth is measured daily.",
    "max_depth": "Set `max_depth` first.",
}


@pytest.fixture
def store(make_settings):
    store = Store(make_settings())
    yield store
    store.close()


async def test_any_script_is_found_with_a_ref_to_the_same_text(store, reader):
    for number, text in enumerate(LANGUAGES.values()):
        save(store, f"https://example.com/{number}", text)
    for query, text in LANGUAGES.items():
        best = (await reader.search_saved(query, 3))[0]
        assert best.text == text, query
        assert (await reader.read(best.ref)).document.markdown == text


async def test_any_term_matches_and_the_best_passage_comes_first(store, reader):
    filler = "\n\n".join(f"Harbour note {number} is about ropes, paint and other stores." for number in range(200))
    save(store, "https://example.com/one", "The spring term starts in April.")
    save(store, "https://example.com/both", f"# Harbour\n\n{filler}\n\n## Moon\n\nA spring tide follows the full moon.")
    save(store, "https://example.com/none", "Nothing of the kind.")
    best, second = await reader.search_saved("spring tide zeppelin", 5)
    assert "A spring tide follows" in best.text and len(best.text) < 800 and "#b" in best.ref
    assert second.document.url == "https://example.com/one" and best.score > second.score
    assert len(await reader.search_saved("harbour ropes", 3)) == 3
    assert await reader.search_saved("the", 5)


async def test_a_weaker_match_near_the_best_is_a_result_too(store, reader):
    sections = {
        "Night ferry": "The night ferry leaves the quay at ten, and takes bicycles.",
        "Stores": "Ropes, paint and other stores are sold by the harbour office on weekdays. " * 5,
        "Winter": "In winter the night ferry leaves an hour earlier.",
    }
    save(store, "https://example.com/", "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items()))
    found = " ".join(passage.text for passage in await reader.search_saved("When does the night ferry leave?", 5))
    assert "at ten" in found and "an hour earlier" in found and "Ropes" not in found


async def test_an_earlier_version_is_found_only_for_what_the_newest_lacks(store, reader):
    save(store, "https://example.com/", "The ferry leaves at noon from the pontoon.")
    save(store, "https://example.com/", "The ferry leaves at one from the quay, which is further along.")
    assert [passage.document.version for passage in await reader.search_saved("ferry", 5)] == [2]
    assert [passage.document.version for passage in await reader.search_saved("pontoon", 5)] == [1]


@pytest.mark.parametrize(
    "query", ['"tide', "tide AND NOT", "words:tide", "-tide*", "NEAR(tide, 2)", "^tide\0", "tide\ud800"]
)
async def test_operators_are_plain_text(store, reader, query):
    save(store, "https://example.com/", "The tide turns.")
    assert [passage.text for passage in await reader.search_saved(query, 5)] == ["The tide turns."]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text('"*:^()+-{} ANDORTE潮ๆ\u0301\ue000'))
async def test_no_query_fails_or_misquotes(store, reader, query):
    page = save(store, "https://example.com/", "# Tides\n\nAND OR NOT a 潮汐 e.")
    assert all(passage.text in page.markdown for passage in await reader.search_saved(query, 5))
