"""Decides which addresses `web_fetch`, the browser and a notification may connect to."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

_UNICAST = ip_network("2000::/3")
_IPV4_INSIDE = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))  # mapped, and NAT64
# What some versions of Python call global: protocol assignments, Azure's host service, 6to4 and Teredo.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "2001::/23")))


class Guard:
    """Lets through the public addresses, and the hosts and ranges that an admin has listed."""

    def __init__(self, allow: Iterable[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._names: list[str] = []
        self.refused = ""  # the last address that `open_socket` turned down
        for entry in " ".join(allow).lower().split():
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.append(entry.rstrip("."))

    def trusts(self, host: str) -> bool:
        """Returns whether the list has that name. Such a host is allowed wherever its name leads."""
        host = host.lower().rstrip(".")
        return any(name in (host, "*") or (name.startswith("*.") and host.endswith(name[1:])) for name in self._names)

    def lists(self, host: str) -> bool:
        """Returns whether the list has that name, or a range with that numeric address. Nothing is looked up."""
        try:
            return self.trusts(host) or any(ip_address(host) in network for network in self._networks)
        except ValueError:
            return False

    def permits(self, numeric: str) -> bool:
        """Returns whether a numeric address is public, or in a listed range."""
        address = ip_address(numeric)
        if any(address in network for network in _IPV4_INSIDE):
            address = IPv4Address(address.packed[-4:])
        if any(address in network for network in self._networks):
            return True
        if isinstance(address, IPv6Address) and address not in _UNICAST:
            return False
        return address.is_global and not address.is_multicast and not any(address in net for net in _NOT_PUBLIC)

    def open_socket(self, info: tuple[Any, ...]) -> socket.socket:
        """Returns a socket for a permitted address.

        It is given the very address that will be connected to, so no second look-up can answer otherwise.
        """
        family, kind, protocol, _, (address, *_) = info
        if not self.permits(address):
            self.refused = address
            raise PermissionError(address)  # the host's other addresses are still tried
        return socket.socket(family, kind, protocol)

    def refusal(self, host: str) -> str:
        return f"{host} is not at a public address. An admin can allow it in TURNKEEPER_FETCH_ALLOW."
