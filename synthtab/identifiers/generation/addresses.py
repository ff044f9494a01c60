"""Invented towns, and street, web and network addresses."""

import ipaddress
from collections.abc import Sequence

import numpy as np

from synthtab.core.cells import Ints
from synthtab.core.counter_rng import LARGEST
from synthtab.core.records import stored
from synthtab.identifiers.detection.contacts import ip_version
from synthtab.identifiers.detection.evidence import Case, ColumnEvidence
from synthtab.identifiers.generation.pools import WriteContext, in_case


@stored("Addresses")
class Addresses:
    with_town: bool
    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        pool = context.pools.addresses if self.with_town else context.pools.streets
        house, street = np.divmod(context.in_laps(numbers, 999 * len(pool)), len(pool))
        pairs = zip(street.tolist(), (house + 1).tolist(), strict=True)
        return in_case([str(number).join(pool[place]) for place, number in pairs], self.case)


@stored("Towns")
class Towns:
    """For a column of towns that are nearly all too rare to learn."""

    case: Case

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        pool = context.pools.towns
        laps, places = np.divmod(context.in_laps(numbers, len(pool)), len(pool))
        pairs = zip(places.tolist(), laps.tolist(), strict=True)
        return in_case([pool[at] + f" {lap + 1}" * bool(lap) for at, lap in pairs], self.case)


@stored("Urls")
class Urls:
    scheme: str

    capacity = LARGEST

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        words = context.pools.words[context.rng.below(numbers, len(context.pools.words))]
        pages = zip(words, context.in_laps(numbers, 10**6).tolist(), strict=True)
        return [f"{self.scheme}www.example.com/{word}/{page}" for word, page in pages]


@stored("IpAddresses")
class IpAddresses:
    """From the private range 10.0.0.0/8 and the documentation range 2001:db8::/32."""

    v6_share: float

    @property
    def capacity(self) -> int:
        return 2**48 if self.v6_share == 1 else 2**24

    def write(self, numbers: Ints, context: WriteContext) -> Sequence[str]:
        hosts = context.scatter(numbers, self.capacity).tolist()
        modern = context.rng.weighted(numbers, [1 - self.v6_share, self.v6_share]).tolist()
        return [
            str(ipaddress.IPv6Address(0x20010DB8 << 96 | host << 16 | 1))
            if v6
            else f"10.{host >> 16}.{host >> 8 & 255}.{host & 255}"
            for host, v6 in zip(hosts, modern, strict=True)
        ]


def learn_addresses(column: ColumnEvidence) -> Addresses:
    return Addresses(column.share(r".*\D{4}.*[,\n].*\w.* \w.*") > 0.5, column.case)


def learn_urls(column: ColumnEvidence) -> Urls:
    schemes = [scheme for scheme in ("https://", "http://") if column.share(f"{scheme}.*") > 0.3]
    return Urls(schemes[0] if schemes else "")


def learn_ips(column: ColumnEvidence) -> IpAddresses:
    return IpAddresses(round(column.share(lambda value: ip_version(value) == 6), 1))
