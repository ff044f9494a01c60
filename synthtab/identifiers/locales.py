"""Which of Faker's locales have no names or addresses of their own, and borrow American ones."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec

from synthtab.identifiers.detection.detect import NAMELIKE_KINDS

_PROVIDERS = {"person": "names", "address": "addresses"}


def locale_notices(locale: str, kinds: Collection[str]) -> Iterator[str]:
    """For a table with these kinds of identifier."""
    if locale.replace("-", "_") in ("en", "en_US"):
        return
    from faker import Faker
    from faker.config import AVAILABLE_LOCALES

    used = {"person": {*NAMELIKE_KINDS, "email"}, "address": {"address"}}
    for provider, things in _PROVIDERS.items():
        if used[provider].isdisjoint(kinds):
            continue
        package = f"faker.providers.{provider}"
        (found,) = Faker(locale, providers=[package]).get_providers()
        if type(found).__module__ != f"{package}.en_US":
            continue
        kin = (each for each in AVAILABLE_LOCALES if each[:3] == f"{locale[:2]}_")
        others = [each for each in kin if each != "en_US" and find_spec(f"{package}.{each}")]
        way_out = f" These have their own: {', '.join(others)}." if others else ""
        yield f"The locale {locale} has no {things}, so the invented ones are American.{way_out}"
