"""Which addresses and names belong to the public internet, and the guard that refuses the others."""

from __future__ import annotations

import contextlib
import functools
import re
import socket
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING, Any

from websum.core.errors import RefusedError

if TYPE_CHECKING:
    from websum.settings import Settings

Address = IPv4Address | IPv6Address

LOCAL_DOMAINS = ("localhost", "local", "internal", "lan", "test", "home.arpa")

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")  # RFC 6052. An IPv6-only network reaches every IPv4 site through it.
# These ranges are not public, though `is_global` lets them through in some Python versions or in all.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            "168.63.129.16/32",  # Azure's host agent
            "192.0.0.0/24",  # Protocol assignments
            "192.88.99.0/24",  # 6to4 relays
            "2001::/23",  # Teredo and other protocol assignments
            "2002::/16",  # 6to4
            "3fff::/20",  # Documentation
        ),
    )
)
_NUMERIC_HOST = re.compile(r"(?:(?:0x[0-9a-f]+|[0-9]+)\.){0,3}(?:0x[0-9a-f]+|[0-9]+)")

_LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))
_PROXY_RANGE = ip_network("198.18.0.0/15")  # Clash, Surge and their kind answer every name from it.


def as_address(host: str) -> Address | None:
    """Return the address that a host spells, in any form that resolvers accept, such as `0x7f.1` or `2130706433`."""
    with contextlib.suppress(ValueError):
        return ip_address(host.partition("%")[0])
    if _NUMERIC_HOST.fullmatch(host):
        with contextlib.suppress(OSError):
            return IPv4Address(socket.inet_aton(host))
    return None


def unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one stands for, or else itself."""
    if isinstance(address, IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address


def is_public(address: Address) -> bool:
    """Whether `address` can be reached on the public internet, and only there."""
    address = unwrapped(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _NOT_PUBLIC)


def is_loopback(host: str) -> bool:
    """Whether `host` is this machine. By RFC 6761 every name under `localhost` is, whatever DNS says."""
    address = as_address(host)
    return unwrapped(address).is_loopback if address else is_within(host, ["localhost"])


def is_within(host: str, domains: Iterable[str]) -> bool:
    """Whether `host` is one of `domains` or a subdomain of one."""
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


@functools.cache
def public_suffixes(*, accept_unknown: bool = True) -> Any:
    """Return the public suffix list. With `accept_unknown`, any last label counts as a suffix."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=accept_unknown)


def is_public_name(host: str) -> bool:
    """Whether public DNS could know the name. `intranet` and `wiki.corp` mean something on one network only."""
    has_suffix = "." in host and public_suffixes(accept_unknown=False).publicsuffix(host)
    return bool(has_suffix) and not is_within(host, LOCAL_DOMAINS)


class Guard:
    """The operator's rules on where a request may go: the domain lists and the block on private addresses."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._exempt_ranges: list[IPv4Network | IPv6Network] = []
        for entry in settings.allow_private:
            with contextlib.suppress(ValueError):
                self._exempt_ranges.append(ip_network(entry, strict=False))

    def check_host(self, host: str) -> None:
        """Refuse what can be refused without asking DNS."""
        allowed = self._settings.allowed_domains
        if is_within(host, self._settings.blocked_domains):
            hint = "Use another source, or ask the operator to take it out of WEBSUM_BLOCKED_DOMAINS."
            raise RefusedError("domain_blocked", f"{host} is blocked by the operator.", hint)
        if allowed and not is_within(host, allowed):
            listed = ", ".join(allowed[:5]) + (", …" if allowed[5:] else "")
            hint = f"Use a page on {listed}, or ask the operator to add it to WEBSUM_ALLOWED_DOMAINS."
            raise RefusedError("domain_not_allowed", f"{host} is not among the allowed domains.", hint)
        self.fixed_addresses(host)

    def check_name_for_proxy(self, host: str) -> None:
        """Refuse a private name. A proxy resolves it out of the guard's sight, so the name is all there is to judge."""
        if not (as_address(host) or is_within(host, self._settings.allow_private) or is_public_name(host)):
            message = f"{host} is not a public name, and the proxy may lead it to a private address, so it is refused."
            raise self._refusal_with_hint(message, "To allow it", host)

    def fixed_addresses(self, host: str) -> list[Address]:
        """Return the permitted addresses of a host that needs no DNS, and none for any other."""
        if address := as_address(host):
            self.check_addresses(host, [address])
            return [address]
        if not is_within(host, ["localhost"]):  # RFC 6761: these names are loopback, whatever DNS says.
            return []
        if permitted := [address for address in _LOOPBACK if self._permits(host, address)]:
            return permitted
        raise self._refusal(host, _LOOPBACK[0])

    def check_addresses(self, host: str, addresses: Sequence[Address]) -> None:
        """Refuse `host` if even one of its addresses is private: a mixed answer is how DNS rebinding starts."""
        for address in addresses:
            if not self._permits(host, address):
                raise self._refusal(host, address)

    def _permits(self, host: str, address: Address) -> bool:
        return (
            is_public(address)
            or is_within(host, self._settings.allow_private)
            or any(address in exempt or unwrapped(address) in exempt for exempt in self._exempt_ranges)
        )

    def _refusal(self, host: str, address: Address) -> RefusedError:
        if as_address(host):
            message = f"{host} is a private or reserved address, so it is refused."
        else:
            message = f"{host} leads to the private address {address}, so it is refused."
        if address in _PROXY_RANGE:
            return self._refusal_with_hint(message, "If your proxy or VPN hands out such addresses", str(_PROXY_RANGE))
        return self._refusal_with_hint(message, "To allow it", host)

    def _refusal_with_hint(self, message: str, purpose: str, entry: str) -> RefusedError:
        value = ",".join([*self._settings.allow_private, entry])
        return RefusedError("private_address", message, f"{purpose}, start websum with WEBSUM_ALLOW_PRIVATE={value}")
