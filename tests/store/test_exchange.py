import io
import json
from dataclasses import astuple, fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.store.pages import load, save, search
from websum.core.document import Block, Document, Frame, Lead, Manual, Metadata, Part, Region
from websum.core.errors import StoreError
from websum.core.render import as_json
from websum.store import exchange, upkeep

URL = "https://example.com/"
PAGE = "# Tides\n\nLine\u2028break \x85 and 潮汐.\n\n| a |\n|---|\n| b |\n\n```py\nx = 1\n```"
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def exported(store):
    return list(exchange.export_records(store.disk, upkeep.versions(store.disk)))


def imported(store, records):
    return exchange.import_lines(store.disk, io.StringIO("\n".join(map(as_json, records))))


def test_refs_survive_the_round_trip_exactly(store, open_store):
    pages, other = (
        [save(store, URL, "Old.", age=50), save(store, URL, PAGE, title="Tides \ud800")],
        open_store(workspace="b"),
    )
    assert imported(other, exported(store)) == exchange.ImportReport(imported=2)
    assert imported(other, exported(store)) == exchange.ImportReport(unchanged=2)
    assert [vars(load(other, page.ref)) for page in pages] == [vars(page) for page in pages]
    assert exported(other) == exported(store)
    assert load(other, f"ws:{pages[0].id}").ref == search(other, "潮汐")[0].document.ref == pages[1].ref


def test_two_stores_never_give_one_ref_to_different_text(store, open_store):
    first, other = save(store, URL, "First.", age=50), open_store(workspace="b")
    imported(other, exported(store))
    assert save(other, URL, "First.", age=40).ref == first.ref
    here, there = save(store, URL, "Seen here."), save(other, URL, "Seen there.")
    assert here.id == first.id != there.id
    assert not imported(other, exported(store)).rejected and not imported(store, exported(other)).rejected
    assert [load(store, page.ref).markdown for page in (here, there)] == ["Seen here.", "Seen there."]


def test_a_conflict_changes_no_ref_even_a_deleted_one(store, open_store):
    kept, other = save(store, URL, "Kept."), open_store(workspace="b")
    save(other, f"{URL}rival", "Rival.")
    rival = exported(other)[0]
    reasons = [reason for _, reason in imported(store, [rival | {"ref": f"ws:{kept.id}@{n}"} for n in (1, 2)]).rejected]
    assert "other text" in reasons[0] and "another page" in reasons[1]
    assert load(store, kept.ref).markdown == load(store, f"ws:{kept.id}").markdown == "Kept."

    backup = exported(store)
    upkeep.delete(store.disk, upkeep.versions(store.disk))
    assert imported(store, [rival | {"ref": kept.ref}]).rejected
    with pytest.raises(StoreError):
        load(store, kept.ref)
    assert imported(store, backup).imported == 1 and load(store, kept.ref).markdown == "Kept."


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"text": PAGE.replace("x = 1", "x = 2")}, "sha256"),
        ({"text": "Short."}, "blocks do not fit"),
        ({"ref": "ws:nothing"}, "ref: "),
        ({"asked_url": "https://user_a:word@example.com/"}, "without credentials"),
        ({"seen": "yesterday"}, "seen: "),
        ({"websum_export": exchange.EXPORT_FORMAT + 1}, "newer websum"),
        ({"websum_export": None}, "not a line of"),
    ],
)
def test_a_bad_line_is_named_and_spares_the_others(store, open_store, change, reason):
    save(store, URL, PAGE)
    report = imported(open_store(workspace="b"), [exported(store)[0] | change, *exported(store)])
    [(line, said)] = report.rejected
    assert (line, report.imported) == (1, 1) and reason in said


def test_no_line_crashes_an_import_or_changes_a_ref(store):
    page = save(store, URL, PAGE)
    line = as_json(exported(store)[0])

    @settings(max_examples=150)
    @given(st.data())
    def import_a_changed_line(data):
        record = json.loads(line)
        part = data.draw(st.sampled_from([record, record["blocks"], record["view"], record["metadata"]]))
        part[data.draw(st.sampled_from(sorted(part)))] = data.draw(JSON_VALUES)
        record["ref"] = data.draw(st.sampled_from([record["ref"], f"ws:{page.id}@7"]))
        report = imported(store, [record])
        assert report.imported + report.unchanged + len(report.rejected) == 1
        assert {exported_again["text"] for exported_again in exported(store)} == {PAGE}

    import_a_changed_line()


def test_every_field_of_a_document_survives_the_disk_and_an_export(store, open_store):
    url, text = "https://example.com/all", "first: 1\n\nsecond: 2"
    page = Document(
        url,
        text,
        (Block("paragraph", 0, 8, 9), Block("code", 10, 19, 0, Frame(10, 10, 19, 19), ("second",), 2)),
        Metadata(*(f"its {field.name}" for field in fields(Metadata))),
        is_markdown=False,
        unrendered=True,
        wall="consent",
        leads=(Lead("next_page", f"{url}?page=2"),),
        picture="PNG, 2 by 3 pixels",
        scanned_pages=(2, 5),
        syntax="yaml",
        parts=(Part("first", 0, 8),),
        regions=(Region("tab", "Second", 10, 19),),
        manual=Manual("sphinx", "1.2", f"{url}/next"),
    )
    saved = save(store, url, text, document=page)
    assert not [field.name for field in fields(Document) if getattr(saved, field.name) == field.default]
    importer = open_store(workspace="imported")
    imported(importer, exported(store))
    for other in (open_store(), importer):
        assert repr(astuple(load(other, saved.ref))) == repr(astuple(saved))
