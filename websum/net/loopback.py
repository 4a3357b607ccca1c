"""Whether a host that the operator named is this machine. The guard on pages has stricter rules of its own."""

from __future__ import annotations

import ipaddress


def as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = as_address(name)
    return address.is_loopback if address else name == "localhost"
