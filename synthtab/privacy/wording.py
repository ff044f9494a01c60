"""What a private fit says of itself. It is stored, so it rests only on what was released."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.privacy.ledger import Ledger
from synthtab.schema import Schema
from synthtab.schema.domains import Domain
from synthtab.schema.inference.infer import DECLARED

USEFUL = 5000  # of the count times ε, for 15 columns
MUCH_LOST = 0.1


def taken_as_public(schema: Schema, domains: Mapping[str, Domain]) -> Iterator[str]:
    yield "The names, order and data types of the columns, and the layout of the file."
    yield (
        f"That {schema.subject!r} says whose row it is."
        if schema.subject
        else "That nobody has several rows. If anyone has, name the subject column (--subject)."
    )
    kept = [column for column in schema.columns if not column.dropped]
    for origin, is_declared in ("read from the table", False), ("declared", True):
        columns = [column for column in kept if (column.reason == DECLARED) == is_declared]
        spellings: dict[str, list[str]] = {}
        for column in columns:
            spellings.setdefault(f"{column.kind}, {column.describe()}", []).append(column.name)
        if spellings:
            listed = "; ".join(f"{', '.join(names)} ({how})" for how, names in spellings.items())
            yield f"Kinds and spellings, {origin}: {listed}."
    if ranged := [name for name, d in domains.items() if np.isfinite([d.low, d.high]).any()]:
        yield f"The declared ranges of {', '.join(ranged)}."
    if closed := [name for name, domain in domains.items() if domain.values is not None]:
        yield f"The declared categories of {', '.join(closed)}."
    if schema.rules:
        yield f"The declared rules: {'; '.join(schema.rules)}."


def notices(ledger: Ledger, codec: TableCodec, counts: Iterable[float]) -> Iterator[str]:
    things = "subjects" if ledger.subject else "rows"
    needed = USEFUL * (len(codec.columns) / 15) ** 0.5 / ledger.epsilon
    if ledger.count < needed:
        yield (
            f"About {ledger.count:,} {things} are too few for this epsilon, and the output is "
            f"mostly noise. It takes about {float(f'{needed:.2g}'):,.0f}. Raise epsilon, drop "
            "columns, or declare their ranges and categories in a schema file."
        )
    if lost := list(_lost(ledger, codec, counts)):
        yield (
            f"Many cells are too rare to release, and give way to common values or to blanks: "
            f"{', '.join(lost)}. Declare their categories, or min and max, in a schema file."
        )
    if ledger.delta * ledger.count > 1:
        yield (
            f"Delta is above one in the number of {things}, which would allow some to be published "
            f"outright. Choose a delta below {1 / ledger.count:.0e}."
        )
    if ledger.subject:
        yield (
            f"Each {ledger.subject!r} counts as much as any other, however many rows it has, and "
            "each synthetic row stands for one of them. Rows that name none were not used."
        )
    yield (
        "A private fit takes its randomness from the operating system, so no seed repeats it, and "
        "each new fit spends the budget again. Samples from the saved model are free, and a seed "
        "repeats them."
    )


def _lost(ledger: Ledger, codec: TableCodec, counts: Iterable[float]) -> Iterator[str]:
    left = iter(counts)
    for name, column in codec.columns.items():
        covered, *_ = [sum(next(left) for _ in range(field.slot.states)) for field in column.fields]
        if (share := 1 - covered / ledger.count) > MUCH_LOST:
            yield f"{name!r} (about {share:.0%})"
