"""Where `up --lan` listens, and what it is called there. The system is asked, and nothing is sent."""

import re
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

import psutil

HERE = "127.0.0.1"
EVERYWHERE = ("0.0.0.0", "::", "")
VIRTUAL = re.compile(r"docker|br-|veth|virbr|vmnet|vmware|vbox|virtualbox|u?tun|tap|wg|bridge\d", re.IGNORECASE)
HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")


@dataclass(frozen=True)
class Place:
    listen: list[str]
    names: list[str]  # and addresses; the first is the one to print


def find(host: str | None, more_names: list[str]) -> Place | None:
    """With no `host`, on this computer's private addresses, if it has any. A public one has to be asked for."""
    found = [host] if host and host not in EVERYWHERE else _addresses(private=host is None)
    if not found:
        return None
    own = socket.gethostname().lower()
    # A bare word may be a top-level domain, all of which a trusted certificate's authority could then speak for.
    own_names = [f"{own.partition('.')[0]}.local", *([] if own.isalpha() else [own])]
    names = [name.lower().strip("[]") for name in [*found, HERE, "localhost", *own_names, *more_names]]
    valid = [name for name in dict.fromkeys(names) if as_address(name) or HOST_NAME.fullmatch(name)]
    return Place([*found, HERE] if host is None else [host], valid)


def as_address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def in_url(name: str) -> str:
    return f"[{name}]" if ":" in name else name


def _addresses(*, private: bool) -> list[str]:
    """Those of real adapters, if there are any: a phone cannot reach a container's or a VPN's."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    usable = {
        address: bool(VIRTUAL.match(adapter))
        for adapter, entries in psutil.net_if_addrs().items()
        for address in (IPv4Address(entry.address) for entry in entries if entry.family == socket.AF_INET)
        if adapter in up and not (address.is_loopback or address.is_link_local or (private and address.is_global))
    }
    real = [address for address, virtual in usable.items() if not virtual]
    return [str(address) for address in sorted(real or usable, reverse=True)]  # 192.168 first, as Wi-Fi most often is
