"""Real TLS and a real proxy, both on loopback."""

import asyncio
import contextlib
import datetime
import os
import socket
import ssl
import sys

import httpx
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.net.servers import OK, RawServer, SocksProxy, failure, proxy_to, sending, tls_for
from websum.excerpt.semantic.models import RerankEndpoint
from websum.llm.connection import Connection
from websum.net.transport import Proxies
from websum.search import SearchQuery, WebSearch
from websum.text.tokens import VOCABULARY_URL, vocabulary_path

AUTHORITY = trustme.CA()


@pytest.fixture(autouse=True)
def no_dns(monkeypatch):
    """Names under `example.com` are known to the tests' proxies alone."""
    resolve = socket.getaddrinfo

    def unless_example(host, *rest, **options):
        if str(host).strip("b'").endswith((".example", ".example.com")):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", unless_example)


@pytest.fixture
def bundle(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    return tmp_path / "authority.pem"


async def test_a_named_bundle_is_trusted_and_the_certificate_is_checked_by_name(downloader, bundle):
    async with RawServer(sending(OK), tls_for(AUTHORITY, "docs.localhost")) as server:
        download = await downloader(ca_bundle=bundle).get(f"https://docs.localhost:{server.port}/")
        assert (download.body, download.address) == (b"heron", "127.0.0.1")
        error = await failure(downloader(ca_bundle=bundle).get(f"https://other.localhost:{server.port}/"))
        assert error.code == "certificate" and "mismatch" in error.message


async def test_an_unknown_authority(downloader):
    async with RawServer(sending(OK), tls_for(AUTHORITY, "127.0.0.1")) as server:
        error = await failure(downloader().get(server.origin))
    assert (error.code, error.retryable) == ("certificate", False) and "WEBSUM_CA_BUNDLE" in error.hint


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems keep their certificates outside OpenSSL.")
async def test_the_systems_certificates_are_trusted(downloader, bundle, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    async with RawServer(sending(OK), tls_for(AUTHORITY, "127.0.0.1")) as server:
        assert (await downloader().get(server.origin)).body == b"heron"


def without_key_usage(authority):
    """The authority's certificate as many companies' are: without the extensions that strict checks demand."""
    full = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    fields = full.issuer, full.subject, full.public_key(), 1, full.not_valid_before_utc, full.not_valid_after_utc
    builder = x509.CertificateBuilder(*fields).add_extension(x509.BasicConstraints(True, None), critical=False)
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.mark.parametrize("named_in", ["ca_bundle", "SSL_CERT_FILE"])
async def test_a_companys_authority_need_not_pass_strict_checks(downloader, bundle, monkeypatch, named_in):
    """Only Python 3.13 and later are strict by default, so CI runs this on such a Python too."""
    bundle.write_bytes(without_key_usage(AUTHORITY))
    if named_in == "SSL_CERT_FILE" and sys.platform != "linux":
        pytest.skip("Other systems keep their certificates outside OpenSSL.")
    if named_in == "SSL_CERT_FILE":
        monkeypatch.setenv(named_in, str(bundle))
    trusting = downloader(ca_bundle=bundle if named_in == "ca_bundle" else None)
    async with RawServer(sending(OK), tls_for(AUTHORITY, "127.0.0.1")) as server:
        assert (await trusting.get(server.origin)).body == b"heron"


async def test_the_tokenizers_vocabulary_is_downloaded_with_the_same_trust(bundle, tmp_path):
    bundle.write_bytes(without_key_usage(AUTHORITY))
    vocabulary, host = vocabulary_path().read_bytes(), httpx.URL(VOCABULARY_URL).host
    response = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(vocabulary), vocabulary)
    async with RawServer(sending(response), tls_for(AUTHORITY, host)) as server, proxy_to(server.port) as proxy:
        env = {
            "HTTPS_PROXY": proxy.origin,
            "WEBSUM_CA_BUNDLE": str(bundle),
            "TIKTOKEN_CACHE_DIR": str(tmp_path / "new"),
        }
        script = "import asyncio, websum, websum.text.tokens as t; asyncio.run(websum.Websum().status())"
        script += "; assert t.wait_until_exact(60)"
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", script, env=os.environ | env)
        assert await process.wait() == 0


async def test_an_intermediate_authority_can_be_the_trusted_one(downloader, bundle):
    intermediate = AUTHORITY.create_child_ca()
    intermediate.cert_pem.write_to_path(bundle)
    async with RawServer(sending(OK), tls_for(intermediate, "127.0.0.1")) as server:
        assert (await downloader(ca_bundle=bundle).get(server.origin)).body == b"heron"


async def test_a_server_with_only_an_older_cipher(downloader, bundle):
    tls = tls_for(AUTHORITY, "127.0.0.1", key_type=trustme.KeyType.RSA)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers("AES128-GCM-SHA256")
    async with RawServer(sending(OK), tls) as server:
        assert (await downloader(ca_bundle=bundle).get(server.origin)).body == b"heron"


async def test_an_expired_certificate(downloader, bundle):
    async with RawServer(
        sending(OK), tls_for(AUTHORITY, "127.0.0.1", not_after=datetime.datetime(2020, 1, 1))
    ) as server:
        error = await failure(downloader(ca_bundle=bundle).get(server.origin))
    assert "expired" in error.message and "CA_BUNDLE" not in error.hint


async def test_https_to_a_plain_server_suggests_http(site, downloader):
    site.RequestHandlerClass = lambda connection, *rest: connection.recv(65536) and connection.sendall(OK)
    assert "http://" in (await failure(downloader().get(site.origin.replace("http", "https")))).hint


async def test_a_bundle_without_certificates(site, downloader, bundle):
    bundle.write_text("not a certificate")
    url = site.origin.replace("http", "https")
    assert "WEBSUM_CA_BUNDLE" in (await failure(downloader(ca_bundle=bundle).get(url))).message


async def test_http_through_a_proxy_that_is_itself_private(downloader, monkeypatch):
    async with RawServer(sending(OK)) as server, proxy_to(server.port) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin.replace("://", "://user_a:p%40ss@"))
        assert (await downloader().get("http://docs.example.com/page")).body == b"heron"
    assert proxy.heads[0].startswith("GET http://docs.example.com/page ")
    assert "Proxy-Authorization: Basic dXNlcl9hOnBAc3M=" in proxy.heads[0]


@pytest.mark.parametrize("proxy_has_tls", [False, True])
async def test_https_through_a_tunnel(downloader, bundle, monkeypatch, proxy_has_tls):
    proxy_tls = tls_for(AUTHORITY, "127.0.0.1") if proxy_has_tls else None
    async with (
        RawServer(sending(OK), tls_for(AUTHORITY, "docs.example.com")) as server,
        proxy_to(server.port, proxy_tls) as proxy,
    ):
        monkeypatch.setenv("HTTPS_PROXY", proxy.origin.replace("://", "://user_a:secret@"))
        url = "https://docs.example.com/"
        assert (await downloader(ca_bundle=bundle).get(url)).body == b"heron"
        assert (await failure(downloader().get(url))).code == "certificate"
    assert proxy.heads[0].startswith("CONNECT docs.example.com:443 ")
    assert "authorization" not in server.heads[0].lower()


async def test_a_failing_proxy_is_named_as_the_cause(downloader, monkeypatch, closed_origin):
    url = "https://docs.example.com/"
    async with RawServer(sending(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n")) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.origin)
        error = await failure(downloader().get(url))
    assert "login" in error.message and "password" in error.hint and proxy.connections == 1
    monkeypatch.setenv("HTTPS_PROXY", closed_origin)
    assert "proxy could not be reached" in (await failure(downloader().get(url))).message
    monkeypatch.setenv("HTTPS_PROXY", "gopher://user_a:secret@proxy.example")
    error = await failure(downloader().get(url))
    assert error.code == "bad_proxy" and "secret" not in str(error)


@pytest.mark.parametrize(("scheme", "proxy_scheme"), [("http", "socks5"), ("https", "socks5h"), ("https", "socks")])
async def test_socks(downloader, bundle, monkeypatch, scheme, proxy_scheme):
    tls, url = tls_for(AUTHORITY, "docs.example.com") if scheme == "https" else None, f"{scheme}://docs.example.com/"
    async with RawServer(sending(OK), tls) as server, SocksProxy(server.port, (b"user_a", b"p@ss")) as proxy:
        monkeypatch.setenv("all_proxy", f"{proxy_scheme}://user_a:p%40ss@127.0.0.1:{proxy.port}")
        assert (await downloader(ca_bundle=bundle).get(url)).body == b"heron"
        for login in ("user_a:wrong@", ""):
            monkeypatch.setenv("all_proxy", f"{proxy_scheme}://{login}127.0.0.1:{proxy.port}")
            assert "login" in (await failure(downloader().get(url))).message
    assert proxy.heads == ["docs.example.com"]


async def test_a_socks_proxy_that_speaks_something_else(site, downloader, monkeypatch):
    site.RequestHandlerClass = lambda connection, *rest: connection.recv(65536) and connection.sendall(OK)
    monkeypatch.setenv("all_proxy", site.origin.replace("http", "socks5"))
    assert (await failure(downloader().get("http://docs.example.com/"))).code == "proxy"


@pytest.mark.parametrize(
    ("exempt", "direct", "proxied"),
    [
        ("", "localhost:8888", "notlocalhost"),
        ("", "app.localhost", "localhost.example"),
        ("", "127.0.0.2", "10.0.0.1"),
        ("", "[::1]", "[::2]"),
        ("", "0.0.0.0:8080", "[fd00::1]"),
        ("fd00::/8", "[fd00::1]", "[fe80::1]"),
        ("[fd00::1]", "[fd00::1]:8080", "[fd00::2]"),
        ("10.0.0.0/8, fd00::/8", "10.1.2.3", "site.example"),
        ("other.example *.Site.example", "docs.site.example", "notsite.example"),
        (".site.example", "site.example", "site.example.org"),
        ("site.example:8080", "site.example:8080", "site.example"),
        ("[fd00::1]:80,/,:,.", "[fd00::1]", "[fd00::1]:81"),
    ],
)
def test_which_hosts_pass_the_proxy_by(monkeypatch, exempt, direct, proxied):
    monkeypatch.setenv("all_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", exempt)
    assert Proxies().choose(httpx.URL(f"http://{direct}/")) is None
    assert Proxies().choose(httpx.URL(f"http://{proxied}/")).url == "http://proxy.example:3128"


SEARCHED = b'{"results": [{"url": "https://site.test/", "relevance_score": 1, "index": 0}], "data": [{"id": "m"}]}'
ANSWER = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(SEARCHED), SEARCHED)


async def ask_search(url, make):
    async with contextlib.aclosing(WebSearch(make(searxng_url=url))) as search:
        return (await search.search(SearchQuery("tides", 1))).hits


async def ask_model(url, make):
    async with contextlib.aclosing(Connection(make(base_url=url))) as connection:
        return await connection.get(f"{url}/models")


async def ask_reranker(url, make):
    async with contextlib.aclosing(RerankEndpoint(make(), url)) as endpoint:
        return await endpoint.score("tides", ["Twice a day."])


@pytest.mark.parametrize("ask", [ask_search, ask_model, ask_reranker])
async def test_the_operators_endpoints_take_the_same_way_out(ask, make_settings, bundle, monkeypatch):
    def trusting(**changes):
        return make_settings(ca_bundle=bundle, allow_private=(), **changes)

    monkeypatch.setenv("no_proxy", "fd00::/8")
    tls = tls_for(AUTHORITY, "api.example", "127.0.0.1")
    async with RawServer(sending(ANSWER), tls) as server, SocksProxy(server.port) as proxy:
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{proxy.port}")
        assert await ask("https://api.example", trusting)
        assert await ask(server.origin, trusting)
        assert proxy.heads == ["api.example"]
        bundle.write_text("not a certificate")
        assert "WEBSUM_CA_BUNDLE" in (await failure(ask(server.origin, trusting))).message
