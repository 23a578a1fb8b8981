"""Who may reach the HTTP server. It takes no credentials, so this is its only guard."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from council_tui.core import ConfigError
from council_tui.core.domain.text import one_line

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAMED = {
    "loopback": ("127.0.0.0/8", "::1/128"),
    "private": ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
    "any": ("0.0.0.0/0", "::/0"),
}


def entries_in(*lists: str) -> list[str]:
    return [entry for each in lists for entry in re.split(r"[,\s]+", each) if entry]


def networks_in(text: str, flag: str) -> list[Network]:
    found = []
    for entry in entries_in(text):
        try:
            found += [_network(each) for each in _NAMED.get(entry.lower(), (entry,))]
        except ValueError:
            raise ConfigError(
                f"{flag} has {one_line(entry, 80)}, which is no address or network. "
                "Use a CIDR such as 10.0.0.0/8, an address, loopback, private or any."
            ) from None
    return found


def origins_in(*lists: str) -> frozenset[str]:
    origins = [_origin(each) for each in entries_in(*lists)]
    for bad in (each for each in origins if not re.fullmatch(r"[a-z][\w+.-]*://[^/*?#]+", each)):
        raise ConfigError(
            f"--allow-origin has {one_line(bad, 80)}. Write an origin, as in https://app.example.com."
        )
    return frozenset(origins)


def address_of(text: str) -> Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@dataclass(frozen=True)
class Admission:
    allowed: Sequence[Network] = ()
    proxies: Sequence[Network] = ()
    origins: frozenset[str] = frozenset()

    def objection(self, peer: str, forwarded: Iterable[str], origins: Iterable[str]) -> str | None:
        """`forwarded` and `origins` are the lines of those two headers."""
        if (client := address_of(peer)) is None:
            return "its address is unknown"
        if _within(client, self.proxies) and (hops := ",".join(forwarded)).strip():
            for hop in reversed(hops.split(",")):
                if (address := address_of(hop)) is None:
                    return f"X-Forwarded-For has {one_line(hop, 80)!r}, which is no address"
                if not _within(address, self.proxies):
                    client = address
                    break
        if not (client.is_loopback or _within(client, self.allowed)):
            return f"{client} is not in --allow"
        unlisted = (each for each in origins if _origin(each) not in self.origins)
        return next(
            (f"{one_line(each, 200)!r} is not in --allow-origin" for each in unlisted), None
        )


def _network(text: str) -> Network:
    network = ip_network(text, strict=False)
    mapped = getattr(network.network_address, "ipv4_mapped", None)
    return ip_network((mapped, network.prefixlen - 96)) if mapped else network


def _origin(text: str) -> str:
    return text.strip().rstrip("/").lower()


def _within(address: Address, networks: Sequence[Network]) -> bool:
    return any(address in network for network in networks)
