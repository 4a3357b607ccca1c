"""Nothing here opens a socket: names are resolved from a table, and connections are only recorded."""

import asyncio
import socket

import httpcore
import pytest

from tests.net.servers import OK, failure
from websum.core.errors import RefusedError
from websum.net.addresses import Guard
from websum.net.downloader import Downloader
from websum.net.transport import Dialer, Transport
from websum.settings import Settings

PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"
PRIVATE = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 198.18.0.1 192.0.0.9 224.0.0.1
    240.0.0.1 255.255.255.255 192.88.99.1 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::1 2001::1 2001:db8::1"""


class FakeNetwork(httpcore.AsyncNetworkBackend):
    def __init__(self, names=None, replies=(), silent=(), refusing=()):
        self.names, self.replies = names or {}, list(replies)
        self.silent, self.refusing = silent, refusing
        self.dialled, self.looked_up = [], []

    async def resolve(self, host):
        self.looked_up.append(host)
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return self.names[host]

    async def connect_tcp(self, host, port, **options):
        self.dialled.append(host)
        if host in self.silent:
            await asyncio.Event().wait()
        if host in self.refusing:
            raise httpcore.ConnectError()
        return httpcore.AsyncMockStream([self.replies.pop(0) if self.replies else OK])

    def get(self, url, **changes):
        settings = Settings(**changes)
        return Downloader(settings, Transport(settings, Dialer(Guard(settings), self.resolve, self))).get(url)


def redirect(to):
    return f"HTTP/1.1 302 Found\r\nLocation: {to}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n".encode()


def refresh(to):
    page = f'<meta http-equiv="refresh" content="0; url={to}">'
    return f"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {len(page)}\r\n\r\n{page}".encode()


@pytest.mark.parametrize("address", PRIVATE.split())
async def test_a_private_address_is_refused_as_typed_as_resolved_and_among_public_ones(address):
    network = FakeNetwork({"inner.example": [address], "mixed.example": [PUBLIC, address]})
    for host in (f"[{address}]" if ":" in address else address, "inner.example", "mixed.example"):
        assert (await failure(network.get(f"http://{host}/"))).code == "private_address"
    assert network.dialled == []


@pytest.mark.parametrize(
    "host", ["0x7f.1", "2130706433", "0177.1", "127.1.", "%31%32%37.0.0.1", "LOCALHOST.", "a.localhost"]
)
async def test_other_spellings_of_loopback_are_refused_without_a_lookup(host):
    network = FakeNetwork()
    assert (await failure(network.get(f"http://{host}/"))).code == "private_address"
    assert network.dialled == network.looked_up == []


@pytest.mark.parametrize("address", [PUBLIC, PUBLIC_V6, "64:ff9b::5db8:d822"])
async def test_a_name_is_resolved_once_and_its_address_is_dialled(address):
    network = FakeNetwork({"site.example": [address]})
    assert (await network.get("http://site.example/")).body == b"heron"
    assert (network.looked_up, network.dialled) == (["site.example"], [address])


@pytest.mark.parametrize("moved", [redirect, refresh])
@pytest.mark.parametrize(
    ("target", "rules", "code"),
    [
        ("http://10.0.0.1/", {}, "private_address"),
        ("http://inner.example/", {}, "private_address"),
        ("http://cdn.Other.example./", {"blocked_domains": "other.example"}, "domain_blocked"),
        ("http://notsite.example/", {"allowed_domains": "site.example"}, "domain_not_allowed"),
    ],
)
async def test_every_hop_is_checked(moved, target, rules, code):
    network = FakeNetwork({"site.example": [PUBLIC], "inner.example": ["10.0.0.1"]}, [moved(target)])
    error = await failure(network.get("http://site.example/", **rules))
    assert (error.code, network.dialled) == (code, [PUBLIC])
    assert "redirects" in error.message


@pytest.mark.parametrize("host", ["inner.example", "10.0.0.1", "localhost", "vpn.example", "[fd00::1]"])
async def test_the_refusal_names_a_setting_that_works(host):
    network = FakeNetwork({"inner.example": ["10.0.0.1"], "vpn.example": ["198.19.0.7"]})
    error = await failure(network.get(f"http://{host}:3000/", allow_private="192.168.0.0/16"))
    value = error.hint.partition("WEBSUM_ALLOW_PRIVATE=")[2]
    assert value.startswith("192.168.0.0/16,")
    assert ("198.18.0.0/15" in value) == (host == "vpn.example")
    assert (await network.get(f"http://{host}:3000/", allow_private=value)).body == b"heron"


async def test_an_exemption_covers_no_more_than_it_names():
    network = FakeNetwork({"wiki.corp.example": ["10.0.0.1"], "notcorp.example": ["10.0.0.1"]})
    assert await network.get("http://wiki.corp.example/", allow_private="corp.example")
    assert await network.get("http://localhost/", allow_private="127.0.0.1")
    for url in ("http://notcorp.example/", "http://10.0.0.1/", "http://10.1.0.1/"):
        await failure(network.get(url, allow_private="corp.example, 10.2.0.0/16"))
    assert network.dialled == ["10.0.0.1", "127.0.0.1"]


@pytest.mark.parametrize("fault", ["silent", "refusing"])
async def test_a_broken_address_family_does_not_cost_the_page(fault):
    network = FakeNetwork({"site.example": [PUBLIC_V6, "2606:2800:220:1::2", PUBLIC]}, **{fault: [PUBLIC_V6]})
    assert (await network.get("http://site.example/")).attempts == 1
    assert network.dialled[:2] == [PUBLIC_V6, PUBLIC]


async def test_an_unknown_name_is_not_retried():
    network = FakeNetwork()
    error = await failure(network.get("http://misspelt.example/"))
    assert (error.code, error.retryable, len(network.looked_up)) == ("dns", False, 1)


async def test_a_name_that_is_private_here_is_not_handed_to_a_proxy(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example:3128")
    network = FakeNetwork({"inner.example.com": ["10.0.0.1"]})
    assert (await failure(network.get("http://inner.example.com/"))).code == "private_address"
    assert (await network.get("http://known-to-the-proxy.example.com/")).address == ""
    assert network.dialled == ["proxy.example"]


@pytest.mark.parametrize("host", ["intranet", "Wiki.Corp.", "dev", "vault.internal", "nas.home.arpa", "db.svc.local"])
async def test_a_name_without_a_public_suffix_goes_to_a_proxy_only_if_it_is_listed(monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example:3128")
    network = FakeNetwork()
    error = await failure(network.get(f"http://{host}/admin"))
    assert (error.code, network.dialled) == ("private_address", [])
    listed = error.hint.partition("WEBSUM_ALLOW_PRIVATE=")[2]
    assert (await network.get(f"http://{host}/admin", allow_private=listed)).body == b"heron"
    network = FakeNetwork(replies=[redirect(f"http://{host}/admin")])
    assert "redirects" in (await failure(network.get("http://www.example.com/"))).message


@pytest.mark.parametrize("host", ["example.co.uk", "gov.uk", "pages.github.io", "пример.рф", PUBLIC])
async def test_a_public_name_goes_to_the_proxy(monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example:3128")
    assert (await FakeNetwork().get(f"http://{host}/")).body == b"heron"


@pytest.mark.parametrize("exempt", ["site.example", ".site.example", "a.example, *", "93.184.0.0/16"])
async def test_no_proxy(monkeypatch, exempt):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    network = FakeNetwork({"www.site.example": [PUBLIC]})
    await network.get(f"http://{PUBLIC if '/' in exempt else 'www.site.example'}/")
    assert network.dialled == [PUBLIC]


async def test_offline_asks_nobody():
    network = FakeNetwork({"site.example": [PUBLIC]})
    assert (await failure(network.get("http://site.example/", offline=True))).code == "offline"
    assert network.looked_up == []


def test_a_saved_copy_is_judged_by_the_address_that_served_it():
    downloader = Downloader(Settings(offline=True, allowed_domains="site.example", blocked_domains="ads.site.example"))
    downloader.check("https://docs.site.example/", PUBLIC)
    with pytest.raises(RefusedError, match="private"):
        downloader.check("https://docs.site.example/", "10.0.0.1")
    with pytest.raises(RefusedError, match="blocked"):
        downloader.check("https://ads.site.example/")
