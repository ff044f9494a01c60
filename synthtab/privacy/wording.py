"""What a private fit says of itself. It is stored, so it rests only on what was released."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from synthtab.codecs import TableCodec
from synthtab.core.wording import listed
from synthtab.privacy.ledger import Ledger
from synthtab.privacy.levels import are_declared
from synthtab.privacy.search.evidence import CLEAN, DIRT, PROVING
from synthtab.privacy.search.pairings import NAMESAKES
from synthtab.privacy.table import PrivateTable
from synthtab.relational import Hierarchy
from synthtab.rules.syntax import TRY
from synthtab.schema import Schema
from synthtab.schema.domains import Domain
from synthtab.schema.inference.infer import DECLARED

USEFUL = 5000  # of the count times ε, for 15 columns
MUCH_LOST = 0.1
LONG_HISTORIES = "the longest histories come out shorter, and late rows are the least faithful"
ONE_ROW_EACH = "each synthetic row is like a random row of a subject of its own"
NO_SEED = (
    "A private fit takes its randomness from the operating system, so no seed repeats it, and "
    "each new fit spends the budget again. Samples from the saved model are free, and a seed "
    "repeats them."
)


def taken_as_public(schema: Schema, domains: Mapping[str, Domain]) -> Iterator[str]:
    yield "The names, order and data types of the columns, and the layout of the file."
    yield (
        f"That {schema.subject!r} says whose row it is."
        if schema.subject
        else "That nobody has several rows. If anyone has, name the subject column (--subject)."
    )
    yield from columns_taken_as_public(schema, domains)


def columns_taken_as_public(schema: Schema, domains: Mapping[str, Domain]) -> Iterator[str]:
    kept = [column for column in schema.columns if not column.dropped]
    for origin, is_declared in ("read from the table", False), ("declared", True):
        columns = [column for column in kept if (column.reason == DECLARED) == is_declared]
        spellings: dict[str, list[str]] = {}
        for column in columns:
            spellings.setdefault(f"{column.kind}, {column.describe()}", []).append(column.name)
        if spellings:
            listed = "; ".join(f"{', '.join(names)} ({how})" for how, names in spellings.items())
            yield f"Kinds and spellings, {origin}: {listed}."
    if schema.json.columns:
        yield (
            f"That {', '.join(schema.json.columns)} hold JSON, mostly objects or mostly lists, and "
            "the shapes of any declared examples."
        )
    if ranged := [name for name, d in domains.items() if np.isfinite([d.low, d.high]).any()]:
        yield f"The declared ranges of {', '.join(ranged)}."
    if closed := [name for name, domain in domains.items() if domain.values is not None]:
        yield f"The declared categories of {', '.join(closed)}."
    if schema.rules:
        yield f"The declared rules: {'; '.join(rule.removeprefix(TRY) for rule in schema.rules)}."


def levels_taken_as_public(table: PrivateTable) -> Iterator[str]:
    schema = table.public.schema
    if not schema.hierarchy:
        if schema.subject and not table.asked.independent_rows:
            yield f"That too few of {schema.subject!r} have several rows to learn histories."
        return
    levels = "; ".join(_levels(schema.hierarchy))
    if are_declared(schema.subject, table.asked):
        yield f"The levels, declared: {levels}."
        return
    origin = "partly declared and partly read" if table.asked.levels else "read"
    yield f"The levels, {origin} from the table: {levels}."
    if found := [str(rule) for rule in table.numberings if rule in table.rules]:
        yield f"The columns that count 1, 2, 3, read from the table: {'; '.join(found)}."
    yield f"The order of the rows, read from the table: {_arrangement(schema.hierarchy)}."


def _levels(hierarchy: Hierarchy) -> Iterator[str]:
    for level in hierarchy.levels:
        facts = {"constant": level.constants, "order": [level.order], "unique": level.unique}
        said = [f"{fact}: {', '.join(map(str, of))}" for fact, of in facts.items() if any(of)]
        yield f"{level.name} ({'; '.join(said)})" if said else level.name


def _arrangement(hierarchy: Hierarchy) -> str:
    arrangement = hierarchy.arrangement
    together = hierarchy.levels[arrangement.together]
    facts = [
        f"those of one {together.name} are together" if together.key else "subjects are mingled",
        "histories are shuffled"
        if arrangement.direction == "mixed"
        else f"histories run {arrangement.direction}",
    ]
    return ", ".join(facts + [f"sorted by {arrangement.sorted_by}"] * bool(arrangement.sorted_by))


def notices(ledger: Ledger, codec: TableCodec, counts: Iterable[float]) -> Iterator[str]:
    things = "subjects" if ledger.subject else "rows"
    needed = USEFUL * (len(codec.columns) / 15) ** 0.5 / ledger.epsilon
    if ledger.count < needed:
        yield (
            f"About {ledger.count:,} {things} are too few for this epsilon, and the output is "
            f"mostly noise. It takes about {float(f'{needed:.2g}'):,.0f}. Raise epsilon, drop "
            "columns, or declare their ranges and categories in a schema file."
        )
    yield from on_lost_cells(ledger.count, codec, counts)
    yield from on_delta(ledger, things)
    if ledger.subject:
        so = LONG_HISTORIES if codec.hierarchy else ONE_ROW_EACH
        yield (
            f"Each {ledger.subject!r} counts as much as any other, however many rows it has, so "
            f"{so}. Rows that name none were not used."
        )
    yield NO_SEED


def on_found_rules(ledger: Ledger, rules: Sequence[str]) -> Iterator[str]:
    if rules:
        noise = next(entry.noise for entry in ledger.entries if entry.purpose == PROVING)
        yield (
            f"These rules were found with noise: {'; '.join(rules)}. Each may have about "
            f"{CLEAN * noise:,.0f} exceptions, and {DIRT:.1%} of the rows more ({NAMESAKES:.0%} "
            "for a lookup of many values). If one is false, switch it off in a schema file. "
            "Where a lookup has no common key for a value, the key is left blank."
        )


def on_lost_cells(
    units: int, codec: TableCodec, counts: Iterable[float], schema: Schema | None = None
) -> Iterator[str]:
    """With a `schema`, only of its columns."""
    own = schema.measures if schema else set(codec.columns).difference(codec.counts)
    if lost := [
        f"{n!r} (about {share:.0%})" for n, share in _lost(units, codec, counts) if n in own
    ]:
        yield (
            f"Many cells are too rare to release, and give way to common values or to blanks: "
            f"{', '.join(lost)}. Declare their categories, or min and max, in a schema file."
        )


def on_delta(ledger: Ledger, things: str) -> Iterator[str]:
    if ledger.delta * ledger.count > 1:
        yield (
            f"Delta is above one in the number of {things}, which would allow some to be published "
            f"outright. Choose a delta below {1 / ledger.count:.0e}."
        )


def _lost(units: int, codec: TableCodec, counts: Iterable[float]) -> Iterator[tuple[str, float]]:
    left = iter(counts)
    for name, column in codec.columns.items():
        covered, *_ = [sum(next(left) for _ in range(field.slot.states)) for field in column.fields]
        if (share := 1 - covered / units) > MUCH_LOST:
            yield name, share


def unused_thresholds(names: Sequence[str]) -> Iterator[str]:
    if names:
        yield (
            f"A private fit reads no label from the rows for free, so public and min_count do "
            f"nothing for {listed(names)}. To let all labels through, list them under categories "
            "in the schema file."
        )
