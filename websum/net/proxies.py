"""Which proxy, if any, a URL goes through. The environment decides, as it does for curl."""

from __future__ import annotations

import contextlib
import re
import urllib.request
from ipaddress import ip_network

import httpx

from websum.core.errors import SettingsError
from websum.net.addresses import as_address, is_loopback, is_within
from websum.net.urls import host_of, port_of

_ENTRY_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]+)")


class Proxies:
    def __init__(self) -> None:
        named = urllib.request.getproxies_environment()
        self._exempt = re.findall(r"[^\s,]+", named.pop("no", "").lower())
        self._are_the_systems = not named  # macOS and Windows have settings of their own.
        self._by_scheme = named or urllib.request.getproxies()

    def choose(self, url: httpx.URL) -> httpx.Proxy | None:
        named, host = self._by_scheme.get(url.scheme) or self._by_scheme.get("all"), host_of(url)
        if not named or is_loopback(host) or host in ("0.0.0.0", "::"):  # A proxy's loopback is another machine.
            return None
        if any(_covers(entry, host, port_of(url)) for entry in self._exempt):
            return None
        return None if self._are_the_systems and urllib.request.proxy_bypass(host) else _parse(named.strip())


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY names this host: `*`, a domain, an address or a CIDR range, perhaps with a port."""
    if with_port := _ENTRY_WITH_PORT.fullmatch(entry):
        return with_port[2] == str(port) and _covers(with_port[1], host, port)
    if address := as_address(host):
        with contextlib.suppress(ValueError):
            return address in ip_network(re.sub(r"[][]", "", entry), strict=False)
    return entry == "*" or is_within(host, [entry.lstrip("*").strip(".")])


def _parse(named: str) -> httpx.Proxy:
    url = re.sub(r"(?i)^socks://", "socks5://", named) if "://" in named else f"http://{named}"  # GNOME writes socks.
    with contextlib.suppress(ValueError, httpx.InvalidURL):
        if (proxy := httpx.Proxy(url)).url.host:
            return proxy
    message = "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 URL."
    raise SettingsError("bad_proxy", message, "Correct or unset it.")
