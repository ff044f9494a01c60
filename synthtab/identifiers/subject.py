"""Which column says whose row it is."""

from collections.abc import Collection, Mapping

from synthtab.identifiers.evidence import Evidence
from synthtab.identifiers.keys import KEY_HEADER, could_number_people
from synthtab.identifiers.repeats import determines, joint_codes, same_people

_PERSONAL_KINDS = ("national_id", "email", "username", "name", "phone", "iban", "card")
_ENOUGH = 4  # times `min_count`; with fewer subjects, hardly any value would be common
_PLENTY = 20  # the same, for staff and unexplained keys, whom the rows may not be about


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
        if people > (0.9 if kinds[name] in ("name", "last_name") else 0.99) * column.filled:
            break
        likely = column.topic == "person" or column.header == "id" or column.unnamed
        likely = likely or (kinds[name] != "key" and column.topic != "staff")
        if column.distinct >= (_ENOUGH if likely else _PLENTY) * column.min_count:
            return name, []
        notices.append(
            f"{name!r} may stand for people, but its {column.distinct} are too few to count by, so "
            "rows are counted instead and one person's values may pass as common. To count "
            "people anyway, make it the subject."
        )
    return None, notices[:1]


def find_numbers_of_people(
    columns: Mapping[str, Evidence], kinds: Mapping[str, str], birth_dates: Collection[str]
) -> list[str]:
    """Plain numbers that recur in step with a person. A key stands before what it describes."""
    found: list[str] = []
    earlier: list[Evidence] = []
    for name, column in columns.items():
        if kinds.get(name) in (*_PERSONAL_KINDS, "last_name") or name in birth_dates:
            found += [key.name for key in earlier if _twins(key, column)]
        elif name not in kinds and could_number_people(column):
            earlier.append(column)
    return found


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
    alike = 0.8 * person.distinct <= key.distinct <= 1.25 * person.distinct
    return alike and determines(key.codes, person.codes)
