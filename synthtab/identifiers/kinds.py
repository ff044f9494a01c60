"""The kinds of identifier, and the record that a model file keeps of one."""

from collections.abc import Callable
from dataclasses import dataclass

from synthtab.identifiers import accounts, contacts, keys, names, people, prose, shapes
from synthtab.identifiers.evidence import Evidence
from synthtab.identifiers.repeats import Repeats

Form = (
    shapes.Shapes
    | keys.Counter
    | accounts.Cards
    | accounts.Ibans
    | people.Names
    | people.Emails
    | people.Usernames
    | contacts.Addresses
    | contacts.Urls
    | contacts.IpAddresses
    | prose.Filler
)
"""How values look. `write(numbers, supply)` spells the values with those numbers, and
`capacity` is how many it can number."""


@dataclass(frozen=True)
class Identifier:
    """A column that is replaced, not learned. It holds shapes and rates, and no real value."""

    kind: str
    reason: str
    form: Form
    repeats: Repeats
    sex_column: str | None = None  # the modelled column that its names agree with

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "first_name", "last_name", "username")


@dataclass(frozen=True)
class Kind:
    find: Callable[[Evidence], str | None]  # the reason why a column is of this kind, if it is
    learn: Callable[[Evidence], Form]


# A column takes the first kind that claims it.
REGISTRY = {
    "email": Kind(contacts.find_email, people.learn_emails),
    "url": Kind(contacts.find_url, contacts.learn_urls),
    "ip": Kind(contacts.find_ip, contacts.learn_ips),
    "iban": Kind(accounts.find_iban, accounts.learn_ibans),
    "card": Kind(accounts.find_card, accounts.learn_cards),
    "national_id": Kind(accounts.find_national_id, shapes.learn_shapes),
    "phone": Kind(accounts.find_phone, shapes.learn_shapes),
    "address": Kind(contacts.find_address, contacts.learn_addresses),
    "username": Kind(names.find_username, people.learn_usernames),
    "name": Kind(names.find_full_name, people.learn_full_names),
    "first_name": Kind(names.find_first_name, people.learn_first_names),
    "last_name": Kind(names.find_last_name, people.learn_last_names),
    "key": Kind(keys.find_key, keys.learn_key),
    "text": Kind(prose.find_text, prose.learn_filler),
}
KINDS = tuple(REGISTRY)
