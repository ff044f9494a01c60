"""Names and street words in every language that Faker knows, for recognising them offline."""

import calendar
import pkgutil
import re
from functools import cache
from importlib import import_module
from itertools import chain

from synthtab.identifiers.detection.headers import fold

_NOT_NAMES = """north south east west northern southern eastern western central upper lower new old
    fort port mount lake saint st san santa los las park city town village heights beach bay island
    islands valley springs falls creek river square airport station center centre county street
    avenue road united republic inc ltd llc plc gmbh co corp company group and of the for with from
    university college school hospital bank hotel club red green blue black white yellow orange
    silver gold pink purple gray grey small medium large high low good very fair premium standard
    basic other no yes not non"""
ORDINARY_WORDS = frozenset(_NOT_NAMES.split())
"""Words that mark a place, a firm or a label. Some are surnames too, but only of a few people."""


@cache
def given_names() -> frozenset[str]:
    return _gather("person", "first_")


@cache
def surnames() -> frozenset[str]:
    return _gather("person", "last_", "unisex_last_", "male_last_")


@cache
def name_parts() -> frozenset[str]:
    """Every word that an invented name can hold."""
    names = " ".join(given_names() | surnames() | ORDINARY_WORDS)
    return frozenset(re.split(r"[\s.-]+", names))


@cache
def common_words() -> frozenset[str]:
    """Everyday English, in which `Will Call` and `Early Bird` are nobody's names."""
    from faker.providers.lorem.en_US import Provider

    words = chain(Provider.word_list, *Provider.parts_of_speech.values(), calendar.month_name)
    return frozenset(map(fold, words)) | ORDINARY_WORDS


@cache
def street_words() -> frozenset[str]:
    words = _gather("address", "street_suffix", "street_prefix")
    return frozenset(word.rstrip(".") for word in words if len(word) > 2)


@cache
def places() -> frozenset[str]:
    """Countries, states and large cities, many of which bear people's names."""
    from faker.providers.address.en_US import Provider as Addresses
    from faker.providers.geo import Provider as Geography

    cities = (place[2] for place in Geography.land_coords)
    return frozenset(map(fold, [*Addresses.countries, *Addresses.states, *cities]))


def _gather(topic: str, *prefixes: str) -> frozenset[str]:
    package = import_module(f"faker.providers.{topic}")
    names: set[str] = set()
    for module in pkgutil.iter_modules(package.__path__):
        provider = import_module(f"{package.__name__}.{module.name}").Provider
        for attribute, listed in vars(provider).items():
            if attribute.startswith(prefixes) and isinstance(listed, tuple | list | dict | set):
                names.update(name for name in listed if isinstance(name, str))
    return frozenset(fold("\n".join(names)).split("\n")) - ORDINARY_WORDS
