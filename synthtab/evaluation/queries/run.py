"""Running the queries on both sides, and matching the rows of their results."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite
from typing import Any

from synthtab.core.errors import SynthtabError
from synthtab.evaluation.queries.results import Numbers, Queries, QueryResult, QueryRow
from synthtab.evaluation.queries.sandbox import Answer, QueryError, sandbox
from synthtab.evaluation.queries.script import Query
from synthtab.evaluation.queries.secrets import Secrets
from synthtab.evaluation.queries.tables import Tables

MARKED = 0.1  # of the real figure
SHOWN_ROWS = 100
Row = tuple[Any, ...]


def run_queries(queries: Sequence[Query], tables: Tables) -> Queries:
    """A query that fails on the real rows is refused. On the copy, that is its result."""
    results = []
    with sandbox(tables.real) as real, sandbox(tables.synthetic) as copy:
        for query in queries:
            try:
                known = real.ask(query.sql)
            except QueryError as error:
                raise SynthtabError(
                    f"Cannot run the query {query.title!r}: {error}\n\n{query.sql}",
                    cell_free=f"Cannot run the query {query.title!r}.",
                ) from None
            try:
                results.append(_compared(query, known, copy.ask(query.sql), tables.secrets))
            except QueryError as error:
                results.append(QueryResult(query.title, query.sql, error=str(error)))
    return Queries(tuple(results), *tables.rows, tables.thinned)


def _compared(query: Query, real: Answer, copy: Answer, secrets: Secrets) -> QueryResult:
    if real.is_number != copy.is_number:
        raise QueryError("it gives other columns there.")
    harmless = {cell for row in copy.rows for cell in row if isinstance(cell, str)}

    def is_shown(row: Row) -> bool:
        cells = zip(real.columns, row, strict=True)
        return not any(secrets.withholds(name, cell, harmless, query.sql) for name, cell in cells)

    keys = _keys(real, copy)
    numbers = [place for place in range(len(real.columns)) if place not in keys]
    known, made = (_by_key(list(filter(is_shown, a.rows)), keys, numbers) for a in (real, copy))
    rows = [_row(key[:-1], known.get(key), made.get(key)) for key in known | made]
    return QueryResult(
        query.title,
        query.sql,
        keys=tuple(real.columns[place] for place in keys),
        numbers=tuple(real.columns[place] for place in numbers),
        rows=tuple(rows[:SHOWN_ROWS]),
        compared=len(rows),
        differing=sum(row.differs for row in rows),
        withheld=len(real.rows) - len(known),
    )


def _keys(real: Answer, copy: Answer) -> list[int]:
    """The columns that are no numbers, and such numbers as years where rows need those too."""

    def is_unique(places: list[int]) -> bool:
        return all(len(_values(each, places)) == len(each.rows) for each in (real, copy))

    def overlap(place: int) -> float:
        known, made = _values(real, [place]), _values(copy, [place])
        return len(known & made) / max(1, min(len(known), len(made)))

    keys = [place for place, is_number in enumerate(real.is_number) if not is_number]
    numbers = (place for place, is_number in enumerate(real.is_number) if is_number)
    for place in sorted(numbers, key=lambda place: -round(overlap(place) * 4)):
        if not is_unique(keys) and overlap(place) >= 0.5:
            keys.append(place)
    return sorted(keys)


def _values(answer: Answer, places: list[int]) -> set[Row]:
    return {tuple(row[place] for place in places) for row in answer.rows}


def _by_key(rows: list[Row], keys: list[int], numbers: list[int]) -> dict[Row, Numbers]:
    """Rows with one key are matched in their order, which is the key's last part."""
    seen, found = Counter[Row](), {}
    for row in rows:
        key = tuple(_text(row[place]) for place in keys)
        seen[key] += 1
        cells = (row[place] for place in numbers)
        found[*key, seen[key]] = tuple(c if c is not None and isfinite(c) else None for c in cells)
    return found


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return cell.removesuffix(" 00:00:00") if isinstance(cell, str) else f"{cell:.15g}"


def _row(key: Row, real: Numbers | None, made: Numbers | None) -> QueryRow:
    if real is None or made is None:
        return QueryRow(key, real, made, (False,) * len(real or made or ()))
    marked = (
        a is not b if a is None or b is None else abs(b - a) > MARKED * abs(a)
        for a, b in zip(real, made, strict=True)
    )
    return QueryRow(key, real, made, tuple(marked))
