import pytest

from tests.excerpt.rank.pages import cost, filler, page
from websum.excerpt.rank import not_in, rank


def missing(question, text, keywords=""):
    return rank([page(filler(40), "## Care", text).whole()], question, keywords).missing


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What does --no-verify do?", "Pass `--[no-]verify` to skip the hooks."),
        ("What does --verify do?", "Pass `--[no-]verify` to skip the hooks."),
        ("Does it run on NodeJS?", "It needs Node.js."),
        ("Does it run on Node.js?", "It needs NodeJS."),
        ("What did 2.4.0 add?", "Version 2.4 added streaming."),
        ("Is there TLS?", "It has Transport Layer Security."),
        ("Is there Transport Layer Security?", "It has TLS."),
        ("Is it SOTA?", "It is state-of-the-art."),
        ("Is there CORS?", "It has cross-origin resource sharing."),
        ("entry for München", "Its name is M&#252;nchen."),
        ("Briefly, is the harbour usable?", "It is calm."),
        ("which folder?", "Files go to the cache directory."),
    ],
)
def test_what_the_page_has_in_another_spelling_is_not_missing(question, text):
    assert missing(question, text).words == ()


@pytest.mark.parametrize(
    ("question", "keywords", "words"),
    [
        ("What does --no-gpg do?", "", ("--no-gpg",)),
        ("What did 2.4.1 add?", "", ("2.4.1",)),
        ("Does the harbour run on Kubernetes?", "", ("Kubernetes",)),
        ("Briefly, is the harbour usable by submarines?", "", ("submarines",)),
        ("How do I set a time limit for dredging?", "time limit, timeout, deadline", ("time limit",)),
    ],
)
def test_names_and_subjects_are_missing(question, keywords, words):
    assert missing(question, "Version 2.4 of `--[no-]verify` has no limit. It takes time.", keywords).words == words


def test_the_askers_own_things_are_not_missing_from_a_page_that_answers():
    question = "My Raspberry shows that the sluice gate valve leaks oil, so how do I seal the sluice gate valve?"
    assert missing(question, "Seal a sluice gate valve that leaks oil with wax.").words == ()


def test_little_follows_a_missing_subject():
    notes = (f"## Pump {n}\n\nThe pump of line {n} moves water at a pressure of {n} bar, all day." for n in range(80))
    scope = page(*notes).whole()
    absent, present = (rank([scope], f"pump water pressure {name}") for name in ("reverse_osmosis_mode", ""))
    assert absent.missing.is_decisive
    assert 0 < sum(map(cost, absent.pack(4000, cost))) < sum(map(cost, present.pack(4000, cost))) / 3


def test_a_version_is_not_found_inside_another():
    assert not_in(["2.4.0", "1.2.3", "v3.1.0"], ["See 12.4, 2.4.7, 1.2.30 and 3.1."]) == ["2.4.0", "1.2.3"]


def test_a_piece_of_a_hyphenated_word_is_no_subject():
    assert missing("Is the harbour state-of-the-art?", "It is new.", "state-of-the-art, modern").words == ()


def test_a_missing_name_that_is_also_expected_in_the_answer_settles_the_matter():
    question, text = "Does the sluice gate open at dawn with gate_drain?", "The sluice gate opens at dawn."
    assert missing(question, text, "sluice gate, dawn, gate_drain").is_decisive
    assert not missing(question, text, "sluice gate, dawn").is_decisive
