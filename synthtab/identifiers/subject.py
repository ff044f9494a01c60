"""Which column says whose row it is."""

from collections.abc import Mapping

from synthtab.identifiers.evidence import Evidence
from synthtab.identifiers.keys import KEY_HEADER
from synthtab.identifiers.repeats import determines, joint_codes, same_people

_PERSONAL_KINDS = ("national_id", "email", "name", "phone", "iban", "card")
_ENOUGH = 4  # times `min_count`; with fewer subjects, hardly any value would be common


def find_subject(
    columns: Mapping[str, Evidence], kinds: Mapping[str, str]
) -> tuple[str | None, list[str]]:
    """The subject column, or None where each row is its own subject; and notices."""
    notices = []
    for name, people in _candidates(columns, kinds):
        column = columns[name]
        if column.filled < 0.2 * len(column.codes):
            continue
        # Some people share a name by chance.
        if people > (0.9 if "name" in kinds[name] else 0.99) * column.filled:
            break
        if column.distinct >= _ENOUGH * column.min_count:
            return name, []
        notices.append(
            f"{name!r} seems to stand for only {column.distinct} people, too few to count by, so "
            "rows are counted instead and one person's values may pass as common. To count "
            "people anyway, make it the subject."
        )
    return None, notices[:1]


def _candidates(columns: Mapping[str, Evidence], kinds: Mapping[str, str]) -> list[tuple[str, int]]:
    """Columns that may stand for a person, likeliest first, each with its count of people."""
    people = {name: column.distinct for name, column in columns.items()}
    keys = [name for name in columns if kinds[name] == "key"]
    personal = [name for kind in _PERSONAL_KINDS for name in columns if kinds[name] == kind]
    for group in same_people(columns, kinds):
        by_kind = {kinds[name]: name for name in group}
        if by_kind.keys() == {"first_name", "last_name"}:
            # Grouping by surname joins a few people, which only makes thresholds stricter.
            surname = by_kind["last_name"]
            people[surname] = int(joint_codes([columns[name] for name in group]).max()) + 1
            personal.append(surname)
    personal.sort(key=lambda name: columns[name].topic != "person")
    staff = [name for name in (*keys, *personal) if columns[name].topic == "staff"]
    personal = [name for name in personal if name not in staff]
    unexplained = sorted((n for n in keys if columns[n].topic is None), key=people.__getitem__)
    ranked = [
        *sorted(
            (name for name in keys if columns[name].topic == "person"),
            key=lambda name: columns[name].says("account|acct|loyalty|employee|emp|host|owner"),
        ),
        *(key for key in unexplained if any(_twins(columns[key], columns[n]) for n in personal)),
        *personal,
        *staff,
        *(key for key in unexplained if columns[key].unnamed or columns[key].says(KEY_HEADER)),
    ]
    return [(name, people[name]) for name in dict.fromkeys(ranked)]


def _twins(key: Evidence, person: Evidence) -> bool:
    return key.distinct <= 1.25 * person.distinct and determines(key.codes, person.codes)
