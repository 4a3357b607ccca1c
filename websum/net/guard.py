"""The operator's rules on where a request may go: the domain lists and the private-address block."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from websum.core.errors import RefusedError
from websum.net.addresses import Address, as_address, is_public, is_within, unwrapped
from websum.settings import Settings

_LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))
_PROXY_RANGE = ip_network("198.18.0.0/15")  # Clash, Surge and their kind answer every name from it.


class Guard:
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

    def fixed_addresses(self, host: str) -> list[Address]:
        """The permitted addresses of a host that needs no DNS, and none for any other."""
        if address := as_address(host):
            self.check_addresses(host, [address])
            return [address]
        if not is_within(host, ["localhost"]):  # RFC 6761: these names are loopback, whatever DNS says.
            return []
        if permitted := [address for address in _LOOPBACK if self._permits(host, address)]:
            return permitted
        raise self._refusal(host, _LOOPBACK[0])

    def check_addresses(self, host: str, addresses: Sequence[Address]) -> None:
        """One private address among public ones refuses them all: such an answer is how rebinding starts."""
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
            purpose, entry = "If your proxy or VPN hands out such addresses", str(_PROXY_RANGE)
        else:
            purpose, entry = "To allow it", host
        value = ",".join([*self._settings.allow_private, entry])
        return RefusedError("private_address", message, f"{purpose}, start websum with WEBSUM_ALLOW_PRIVATE={value}")
