"""The condition under which a row has a partition to go to."""

import re

from sqlglot import exp

from synthtab.database.conforming.evaluation import Node
from synthtab.io.definition import TableDefinition
from synthtab.io.sql.filling.syntax import UnreadableError, parsed


def partition_condition(table: TableDefinition) -> Node:
    """It is never null, as a row with a null key needs a partition too."""
    return _in_any(table, table.title, str(table.partitioned_by))


def _in_any(table: TableDefinition, parent: str, partitioned_by: str) -> Node:
    keys = _items(partitioned_by.partition("(")[2].removesuffix(")"))
    heirs = [each for each in table.partitions if each.parent == parent]
    bounds = {each: _within(keys, each.bounds or "") for each in heirs if each.bounds != "DEFAULT"}
    rest = exp.not_(exp.or_(exp.false(), *bounds.values()))
    ways: list[Node] = [exp.false()]
    for each in heirs:
        needs = [parsed(check.condition, "postgresql") for check in each.checks]
        needs = [exp.Coalesce(this=need, expressions=[exp.true()]) for need in needs]
        if each.partitioned_by:
            needs.append(_in_any(table, each.name, each.partitioned_by))
        ways.append(exp.and_(bounds.get(each, rest), *needs))
    return exp.or_(*ways)


def _within(keys: list[Node], bounds: str) -> Node:
    within: Node
    if found := re.fullmatch(r"FOR VALUES FROM \((.*)\) TO \((.*)\)", bounds, re.DOTALL):
        low, high = (_below(keys, _items(end)) for end in found.groups())
        filled = (exp.not_(key.is_(exp.null())) for key in keys)
        within = exp.and_(exp.not_(low), high, *filled)
    elif found := re.fullmatch(r"FOR VALUES IN \((.*)\)", bounds, re.DOTALL):
        values = _items(found[1])
        within = exp.or_(*(exp.NullSafeEQ(this=keys[0].copy(), expression=v) for v in values))
    elif bounds.startswith("FOR VALUES WITH"):  # of a hash, whose partitions take every row
        within = exp.true()
    else:
        raise UnreadableError
    return within


def _below(keys: list[Node], ends: list[Node]) -> Node:
    if not keys or ends[0].sql().upper() in ("MINVALUE", "MAXVALUE"):
        return exp.convert(bool(keys) and ends[0].sql().upper() == "MAXVALUE")
    return exp.or_(keys[0] < ends[0], exp.and_(keys[0].eq(ends[0]), _below(keys[1:], ends[1:])))


def _items(text: str) -> list[Node]:
    return list(parsed(f"items({text})", "postgresql").expressions)
