import json
from dataclasses import replace
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.excerpt.rank.pages import PAGES, cost, excerpts, filler, page, ranking, spans
from websum.excerpt.rank import rank, trim


def code(lines):
    return "```py\n" + "\n".join(f"step_{number}(value, other)" for number in range(lines)) + "\n```"


def prose(count):
    return " ".join(f"Sentence {number} tells of the weather." for number in range(count))


def test_code_stays_whole_with_its_introduction():
    document = page(filler(), "## Use", prose(12) + " Call them in order:", code(120), filler(start=10))
    (text,) = excerpts("step_77", document, room=1100)
    assert f"Call them in order:\n\n{code(120)}" in text


def test_code_that_cannot_fit_is_cut_at_lines_and_closed():
    (text,) = excerpts("step_77", page(filler(), code(120)), room=70)
    opening, *lines, closing = text.split("\n")
    assert (opening, closing) == ("```py", "```")
    assert "step_77(value, other)" in lines
    assert set(lines) <= set(code(120).split("\n"))


def test_rows_come_with_their_header():
    rows = "\n".join(f"| part{number} | {number} mm |" for number in range(300))
    (text,) = excerpts("part250", page(f"| Name | Width |\n|---|---|\n{rows}"), room=80)
    assert text.startswith("| Name | Width |\n|---|---|\n| part2")
    assert "| part250 | 250 mm |" in text


def test_an_item_comes_with_its_lead_in_and_parent():
    items = "\n".join(f"  - substance{number} in any amount" for number in range(100))
    text = "\n".join(
        excerpts("substance70", page(filler(), "## Bins", "Never put these in:", f"- Liquids\n{items}"), 170)
    )
    assert all(piece in text for piece in ("Never put these in:", "- Liquids", "substance70"))
    assert "substance10 " not in text


def test_a_definition_comes_with_its_term():
    for definition in (f"**Lease**\n\n{prose(25)}\n\n", f"Lease\n: {prose(25)} "):
        (passage,) = ranking("midnight", page(filler(), f"{definition}It lapses at midnight.")).pack(140, cost)
        text = passage.text
        assert passage.headings[-1] == "Lease"
        assert "midnight" in text
        assert "Sentence 1 " not in text


def test_a_huge_paragraph_is_cut_at_sentences():
    (text,) = excerpts("valve", page(f"{prose(400)} The valve opens at dawn. {prose(400)}"), room=40)
    assert "The valve opens at dawn." in text
    assert text[0].isupper()
    assert text.endswith(".")


def test_a_line_too_long_is_cut_around_its_match():
    line = json.dumps([{"id": number, "name": f"Größe {number}"} for number in range(500)], separators=(",", ":"))
    for document in (page(line), page(f"```json\n{line}\n```")):
        assert ranking("Größe", document).matched
        assert 'e 77"' in "".join(excerpts("Größe 77", document, room=80))


def test_repeats_are_skipped_but_other_figures_are_not():
    said = "The pump must be drained and cleaned with warm water before the first frost, every {} weeks."
    document = page("## A", said.format(6), filler(), "## B", said.format(6), filler(5), "## C", said.format(9))
    text = "".join(excerpts("pump", document, room=500))
    assert (text.count("6 weeks"), text.count("9 weeks")) == (1, 1)


def test_first_goes_in_ahead_and_is_cut_to_fit():
    document = page(prose(20), filler(), "## Pump", "The pump hums.")
    chosen = document.span(1, 1)
    assert excerpts("pump", document, 400, first=[chosen]) == [prose(20), "## Pump\n\nThe pump hums."]
    assert excerpts("pump", document, 400, first=[chosen], fill=False) == [prose(20)]
    assert excerpts("zebra", document, 25, first=[chosen]) == [prose(2)]


def test_each_good_source_is_heard():
    rich = page(*(f"## Pump pressure {number}\n\nPump pressure is {number} bar." for number in range(20)))
    other = page("## Pump pressure in frost", "Keep the pump pressure low in winter, as the seals are brittle then.")
    found = ranking("pump pressure", rich, other, page(filler()))
    assert {passage.document for passage in found.pack(70, cost, each_source=True)} == {rich, other}


def test_first_is_whole_or_left_out_after_the_very_first():
    document = page("The pump hums.", prose(30), "The valve ticks.")
    first = [document.span(number, number) for number in (1, 2, 3)]
    assert excerpts("zebra", document, 60, first=first) == ["The pump hums.", "The valve ticks."]


def test_a_strong_hit_comes_whole_and_weak_ones_are_pointed_to():
    entry = f"## drain_after\n\nIt empties the hopper.\n\n{prose(12)}\n\nThe default is off."
    others = (f"## Topic {n}\n\nA hopper of size {n}. {prose(10)}" for n in range(40))
    document = page(*others, entry, filler(), "## Ash", "Soot falls here.")
    found = rank([document.whole()], "What does drain_after do to the hopper?", "drain_after, soot, zebra")
    shown = found.pack(4000, cost)
    assert shown[0].text == entry
    assert "Topic" not in "".join(passage.text for passage in shown)
    pointed = [name for _, name in found.next_best(shown[:1])]
    assert {"Ash", '"soot"'} & set(pointed)
    assert not {'"zebra"', '"drain_after"'} & set(pointed)


def test_a_function_comes_whole_though_a_section_of_its_length_would_not():
    body = f"It deletes a folder.\n\n{prose(30)}\n\n{prose(29)}\n\nThe last word."
    for title, is_whole in (("rmtree(path)", True), ("On rmtree", False)):
        text = "".join(excerpts("rmtree deletes a folder", page(filler(), f"## {title}", body, filler(start=10)), 1500))
        assert (body in text) == is_whole


def test_every_definition_of_a_name_comes():
    document = page(
        "## lock(path)", "It waits for the file.", filler(40), "## lock(fd)", "On Windows it fails at once."
    )
    assert "On Windows" in "".join(excerpts("Does lock() wait for the file?", document, 2000))


def test_rows_that_match_as_well_are_shown_or_left_out_in_the_open():
    rows = "\n".join(f"| u{n} | {'active' if n % 7 else 'suspended'} | {prose(2)} |" for n in range(1, 200))
    found = ranking("Which users are suspended?", page(f"| User | Status | Note |\n|---|---|---|\n{rows}"))
    for room, are_all_shown in ((4000, True), (300, False)):
        shown = found.pack(room, cost)
        counts = ["".join(p.text for p in some).count("suspended") for some in (shown, found.left_out(shown))]
        assert sum(counts) == 28
        assert (counts[1] == 0) == are_all_shown


def test_numbered_headings_are_a_list():
    steps = [
        f"## {n}. {name}\n\nDo it with care. {prose(25)}" for n, name in enumerate(("Soak", "Dry", "Mill", "Sift"), 1)
    ]
    text = "".join(excerpts("List all steps", page(filler(), *steps, filler(start=10)), 200))
    assert all(f"{name}\n\nDo it with care." in text for name in ("Soak", "Dry", "Mill", "Sift"))


def test_links_keep_their_targets_where_they_are_the_answer():
    index = (
        "\n".join(f"- [Part {n}](https://a.org/{n})" for n in range(60)) + "\n- [Glaze records](https://a.org/glaze)"
    )
    text = "The kiln is fired at dawn, as [the old potters](https://a.org/old) did."
    document = page(index, "## Firing", text)
    assert "https://a.org/glaze" in "".join(excerpts("glaze records", document, keep_links=True))
    assert "https://a.org/old" not in "".join(excerpts("when is the kiln fired", document, keep_links=True))


def test_trim_cuts_at_the_cleanest_place_that_fits():
    document = page("# Title", "First one here. Second one follows it.", "Another paragraph.")

    def cut(room):
        kept = trim(document.whole(), room, lambda passage: len(passage.text))
        return kept and kept.text

    assert cut(100) == document.markdown
    assert cut(55) == "# Title\n\nFirst one here. Second one follows it."
    assert cut(40) == "# Title\n\nFirst one here."
    assert cut(20) == "# Title\n\nFirst one"
    assert cut(12) == "# Title\n\nFir"
    assert cut(0) is None


@given(PAGES, st.data())
def test_candidates_cover_the_scope_once(document, data):
    scope = data.draw(st.just(document.whole()) | spans(document))
    passages = sorted(rank([scope], "pump").passages, key=lambda passage: passage.start)
    covered = "".join(document.markdown[passage.start : passage.end] for passage in passages)
    assert "".join(covered.split()) == "".join(document.markdown[scope.start : scope.end].split())


@given(PAGES, st.sampled_from(["pump", "valve and seal", "水泵", "7 example"]), st.integers(-5, 900), st.data())
def test_packing_keeps_to_its_room_scope_and_limit(document, question, room, data):
    scope = replace(data.draw(st.just(document.whole()) | spans(document)), links="strip")
    first = data.draw(st.lists(spans(document), max_size=2))
    limit = data.draw(st.none() | st.integers(1, 3))
    packed = rank([scope], question).pack(room, cost, first=first, limit=limit, each_source=data.draw(st.booleans()))
    assert sum(map(cost, packed)) <= max(room, 0)
    assert len(packed) <= (limit or len(packed))
    assert all(one.end <= other.start for one, other in pairwise(sorted(packed, key=lambda passage: passage.start)))
    assert first or all(scope.start <= p.start < p.end <= scope.end and p.links == "strip" for p in packed)


@given(PAGES, st.integers(20, 400))
def test_trim_gives_a_start_that_fits(document, room):
    kept = trim(document.whole(), room, cost)
    assert kept.start == 0
    assert cost(kept) <= room
