"""Secrets that a site repeats, in its page, its links or its errors, reach neither a reply nor the store."""

import base64
import contextlib
import gzip
import html
import json
import sqlite3
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from tests.mcp_client import connect, text_of
from tests.reader.test_freshness import saved_by_an_earlier_converter
from tests.reader.web import Web, article, disk_bytes
from tests.site import Response
from websum.core.document import View
from websum.core.errors import DownloadError
from websum.net.secrets import Echoes
from websum.settings import Settings
from websum.store.encoding import decompress

URL = "https://example.com/tides"
TOKEN = "Zq7Kx2Vw9Lm4Rt8Bn3Hd6Yc1"
OTHER = "Hd6Yc1Rt8Bn3Zq7Kx2Vw9Lm4"
SECRET_SETTINGS = [
    name for name, field in Settings.model_fields.items() if SecretStr.__name__ in repr(field.annotation)
]


def stored(tmp_path):
    """All that the store holds, with its compressed values unpacked."""
    with contextlib.closing(sqlite3.connect(tmp_path / "data" / "default.sqlite3")) as connection:
        query = "SELECT layout FROM contents UNION SELECT text FROM contents UNION SELECT body FROM bodies"
        values = [decompress(value) for (value,) in connection.execute(query)]
    values += [gzip.decompress(value) for value in values if value.startswith(b"\x1f\x8b")]
    return b"".join([*values, disk_bytes(tmp_path / "data")]).replace(b"\0", b"").decode("latin-1")


def as_json(request):
    return json.dumps(dict(request.headers))


ECHOES = {
    "json": lambda request: Response(as_json(request), "application/json"),
    "html": lambda request: Response(article(html.escape(as_json(request)))),
    "gzip": lambda request: Response(gzip.compress(as_json(request).encode()), "application/gzip"),
    "utf-16": lambda request: Response(as_json(request).encode("utf-16"), "text/plain; charset=utf-16"),
    "error": lambda request: Response(as_json(request), "application/json", status=400),
    "refusal": lambda request: Response(article(html.escape(as_json(request))), status=403),
}


@pytest.mark.parametrize("how", ECHOES)
async def test_a_page_that_repeats_the_request_headers_gives_none_away(site, open_reader, tmp_path, how):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Api-Key": "open&sesame", "Cookie": "theme=dark; sid=hunter2"}
    reader = open_reader(host_headers={"127.0.0.1": headers | {"Accept-Language": "en-GB"}}, store_authenticated=True)
    await reader.read(site.add("/other", article("So that there is a store.")))
    url, shown = site.add("/echo", ECHOES[how]), ""
    for view in (View(), View(), View(format="text")):
        try:
            shown += (await reader.read(url, view=view)).document.markdown
        except DownloadError as error:
            shown += error.body
    assert "Bearer" in shown and "theme=dark" in shown and "en-GB" in shown
    for secret in (TOKEN, "sesame", "hunter2"):
        assert secret in as_json(site.requests[-1]) and secret not in shown and secret not in stored(tmp_path)


@pytest.mark.parametrize("name", [name for name in SECRET_SETTINGS if name != "host_headers"])
async def test_every_secret_setting_is_masked_on_any_site(open_reader, tmp_path, name):
    reader = open_reader(web := Web(), **{name: TOKEN})
    page = f"<title>Key {TOKEN}</title>" + article(f"It is {TOKEN}, see <a href='/k/{TOKEN}'>this</a>.")
    reading = await reader.read(web.add(URL, page))
    shown = [reading.document.markdown, reading, await reader.links(reading)]
    shown.append(await reader.read(web.add(f"{URL}?t={TOKEN}", page)))
    assert "It is" in shown[0] and TOKEN not in repr(shown) and TOKEN not in stored(tmp_path)


async def test_a_login_that_comes_back_is_masked_but_not_its_user(site, reader):
    url = site.add(
        "/", lambda request: Response(article(f"administrator2: {request.headers['Authorization']} pa55word"))
    )
    text = (await reader.read(url.replace("//", "//administrator2:pa55word@"))).document.markdown
    assert "administrator2: Basic" in text and "pa55word" not in text
    assert base64.b64encode(b"administrator2:pa55word").decode()[:20] not in text


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": "ollama"},
        {"api_key": "sk-no-key-required"},
        {"host_headers": {"example.com": {"X-Env": "production", "X-Api-Version": "2022-11-28"}}},
        {"host_headers": {"example.com": {"Cookie": "consent=production"}}},
        {"host_headers": {"example.org": {"X-Api-Key": "production"}}},
    ],
)
async def test_ordinary_words_and_placeholders_stay(open_reader, settings):
    text = "Run ollama in production with sk-no-key-required since 2022-11-28."
    reader = open_reader(web := Web(), **settings)
    assert text in (await reader.read(web.add(URL, article(text)))).document.markdown


@pytest.mark.parametrize(
    "header",
    [
        "Accept-Language: en-US",
        "Accept: application/json",
        "X-Region: us-east-1",
        "X-Tenant: acme_corp",
        "X-Env: PRODUCTION",
        "Prefer: return=minimal",
        "X-Bypass-Cache: true",
        "X-Use-Auth: false",
        "X-Token-Type: Bearer",
        "X-Auth-User: admin",
        "X-Keyboard: dvorak",
        "Cookie: tz=Europe/Berlin",
        "Cookie: has_session=true",
    ],
)
async def test_a_header_that_holds_no_secret_leaves_the_page_as_it_is(open_reader, header):
    name, value = header.split(": ")
    reader = open_reader(web := Web(), host_headers={"example.com": {name: value}})
    assert header in (await reader.read(web.add(URL, article(f"Send <code>{header}</code>.")))).document.markdown


@pytest.mark.parametrize(
    "header",
    ["X-Gate: letmein2024", "X-Gate: correct-horse-battery", "X-Secret-Word: sesame", f"X-Auth-User: {TOKEN}"],
)
def test_a_header_is_a_secret_by_its_name_or_by_its_value(header):
    name, value = header.split(": ")
    assert Echoes(Settings(host_headers={"example.com": {name: value}}), [URL]).mask(header) == f"{name}: ***"


async def test_the_signature_of_a_redirect_leaves_the_pages_own_links(open_reader, tmp_path):
    signature = quote(f"{TOKEN}/a+b==", safe="")
    links = [f"?sig={signature}&amp;page=2", f"/b?x=1&amp;sig={OTHER}", "/c?sig=yes", "/d?design=Zq7Kx2Vw9Lm4"]
    page = article(" ".join(f"See <a href='{link}'>part {number}</a>." for number, link in enumerate(links)))
    reader = open_reader(web := Web())
    web.add(URL, status=302, location=web.add(f"{URL}/file?sig={signature}", page))
    text = (await reader.read(URL)).document.markdown
    assert "?sig=***&page=2" in text and "/b?x=1&sig=***" in text and links[2] in text and links[3] in text
    assert TOKEN not in stored(tmp_path) and OTHER not in stored(tmp_path)


async def test_a_signed_link_on_a_public_page_can_still_be_followed(open_reader):
    reader = open_reader(web := Web())
    reading = await reader.read(web.add(URL, article(f"Get <a href='/f?sig={TOKEN}'>the file</a>.")))
    assert f"/f?sig={TOKEN}" in reading.document.markdown


async def test_pages_that_differ_only_in_a_masked_value_stay_apart(open_reader):
    reader = open_reader(web := Web(), store_authenticated=True)
    urls = [web.add(f"{URL}?app_id={letter * 32}", article(f"App {letter}.")) for letter in "bc"]
    refs = [(await reader.read(url)).document.ref for url in urls]
    later = open_reader(offline=True)
    for letter, *targets in zip("bc", urls, refs, strict=True):
        for target in targets:
            document = (await later.read(target)).document
            assert f"App {letter}." in document.markdown and document.url == f"{URL}?app_id=***"


async def test_a_secret_that_an_earlier_websum_saved_is_not_shown(make_settings, open_reader):
    old = saved_by_an_earlier_converter(make_settings(max_sources_size=0), URL, "", f"Tides: {TOKEN}.\n\nNoon.")
    reader = open_reader(offline=True, token=TOKEN)
    readings = await reader.read(old.ref), await reader.read(URL)
    for document in (*(reading.document for reading in readings), (await reader.search_saved("tides", 1))[0].document):
        assert TOKEN not in document.markdown and document.span(2, 2).text == "Noon." and document.ref == old.ref


@pytest.mark.browser
async def test_what_a_script_repeats_is_masked_too(site, make_settings):
    script = "<script>fetch('/echo').then(r => r.text()).then(t => document.body.append(t))</script>"
    site.add("/echo", ECHOES["json"])
    settings = make_settings(browser="auto", request_timeout=60, host_headers={"127.0.0.1": {"X-Key": TOKEN}})
    async with connect(settings) as client:
        arguments = {"url": site.add("/", article("Noon.") + script), "render": True, "selector": "body"}
        reply = text_of(await client.call_tool("fetch_url", arguments))
    assert "x-key" in reply.lower() and TOKEN not in reply


@given(st.text("aZ9_-/+=&<'\"\\%", max_size=6), st.text("aZ9_-/+=&<'\"\\%", max_size=6))
def test_no_way_of_escaping_a_secret_hides_it(before, after):
    secret = before + TOKEN + after
    echoes = Echoes(Settings(token=secret))
    numeric = "".join(letter if letter.isalnum() or letter in "_-" else f"&#{ord(letter)};" for letter in secret)
    for spelling in (secret, html.escape(secret), json.dumps(secret), quote(secret), quote(quote(secret)), numeric):
        assert TOKEN not in echoes.mask(f"({spelling})")
        assert len(echoes.mask(spelling, keep_length=True)) == len(spelling)
