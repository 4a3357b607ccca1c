"""Which IP addresses and host names belong to the public internet."""

from __future__ import annotations

import contextlib
import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")  # RFC 6052. An IPv6-only network reaches every IPv4 site through it.
# What `is_global` lets through, in some Python versions or in all.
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


def as_address(host: str) -> Address | None:
    """The address that a host spells, in any form that resolvers accept, such as `0x7f.1` or `2130706433`."""
    with contextlib.suppress(ValueError):
        return ip_address(host.partition("%")[0])
    if _NUMERIC_HOST.fullmatch(host):
        with contextlib.suppress(OSError):
            return IPv4Address(socket.inet_aton(host))
    return None


def unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, or else itself."""
    if isinstance(address, IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address


def is_public(address: Address) -> bool:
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
