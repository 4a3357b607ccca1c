"""Where PyStemmer has no wheel, a stemmer in plain Python stands in. Nothing may depend on which one is used."""

import importlib

import pytest

from tests.readme import SAMPLE
from websum import Websum
from websum.text import words


def test_the_stand_in_has_every_language_and_stems_alike():
    sample = words.words(SAMPLE.read_text(encoding="utf-8").lower() + " häuser wegen книгами σπίτια evlerden")
    for language, name in words._STEMMER_NAMES.items():
        module = importlib.import_module(f"snowballstemmer.{name}_stemmer")
        stand_in, some = getattr(module, f"{name.title()}Stemmer")(), sample if language == "en" else sample[-30:]
        assert stand_in.stemWords(some) == words._stemmer(language).stemWords(some), name


class OtherStemmer:
    """It agrees with no real one."""

    def stemWord(self, word):
        return word[:4] + "zz"

    def stemWords(self, many):
        return list(map(self.stemWord, many))


@pytest.fixture
def use_other_stemmer(monkeypatch):
    def switch():
        monkeypatch.setattr(words, "_stemmer", lambda language: OtherStemmer())
        words._stem.cache_clear()

    yield switch
    words._stem.cache_clear()


async def test_a_store_is_searched_with_another_stemmer_than_it_was_made_with(make_settings, site, use_other_stemmer):
    async with Websum(make_settings()) as web:
        await web.fetch(site.add("/", "<title>Weir</title><p>The keepers lowered the sluices in 1904.</p>"))
        assert (await web.search("lowering sluice", saved=True)).data["results"]
    use_other_stemmer()
    async with Websum(make_settings()) as web:
        (found,) = (await web.search("lowering sluice", saved=True)).data["results"]
    assert found["title"] == "Weir"
