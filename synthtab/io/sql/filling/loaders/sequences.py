"""PostgreSQL's sequences, which a rollback leaves where they are unless they were altered."""

from collections.abc import Sequence
from typing import NamedTuple

from synthtab.core.errors import SynthtabError
from synthtab.io.sql.filling.loaders.loader import Loader
from synthtab.io.sql.filling.syntax import quoted
from synthtab.io.sql.filling.target import Target

# An identity's sequence depends on its column, and any other column's default on its sequence.
_DRAWN_ON = """
    SELECT a.attname, c.oid::regclass::text, s.seqincrement, pg_has_role(c.relowner, 'USAGE'),
        has_sequence_privilege(c.oid, 'UPDATE') AND has_sequence_privilege(c.oid, 'SELECT'),
        t.typcategory = 'N'
    FROM (
        SELECT refobjid, refobjsubid, objid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND deptype = 'i'
        UNION SELECT adrelid, adnum, refobjid FROM pg_attrdef
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
    ) AS d (relation, number, sequence)
    JOIN pg_sequence AS s ON s.seqrelid = d.sequence
    JOIN pg_class AS c ON c.oid = d.sequence
    JOIN pg_attribute AS a ON a.attrelid = d.relation AND a.attnum = d.number
    JOIN pg_type AS t ON t.oid = a.atttypid
    WHERE d.relation = %s::regclass"""


class _Use(NamedTuple):
    target: Target
    column: str
    sequence: str  # quoted
    step: int
    is_owned: bool
    may_move: bool
    is_number: bool


class Sequences:
    def __init__(self, loader: Loader, targets: Sequence[Target]) -> None:
        self._loader = loader
        self._uses = [_Use(t, *row) for t in targets for row in loader.run(_DRAWN_ON, t.sql)]

    def foreign(self) -> list[str]:
        return sorted({use.sequence for use in self._uses if not use.is_owned})

    def enlist(self) -> None:
        """An ALTER gives a sequence new storage, which a rollback discards with all its moves."""
        for use in self._uses:
            if use.is_owned:
                self._loader.run(f"ALTER SEQUENCE {use.sequence} INCREMENT BY {use.step:d}")
            elif _holds_keys(use) and not use.may_move:
                raise SynthtabError(
                    f"Table {use.target.title!r} of {self._loader.url}: the user lacks a right to "
                    f"move the sequence {use.sequence} past the keys. Grant SELECT and UPDATE on "
                    "it, or connect as another user."
                )

    def move_past(self, filled: Sequence[Target]) -> None:
        """None is moved back, since another table may draw on it too."""
        titles = {target.title for target in filled}
        for use in (use for use in self._uses if use.target.title in titles and _holds_keys(use)):
            last, beyond = ("max", ">=") if use.step > 0 else ("min", "<=")
            keys = f"SELECT {last}({quoted(use.column, 'postgresql')}) AS key FROM {use.target.sql}"
            with self._loader.about(use.target):
                self._loader.run(
                    f"SELECT setval(s.tableoid, key::bigint) FROM ({keys}) AS k, "
                    f"{use.sequence} AS s WHERE key {beyond} s.last_value"
                )


def _holds_keys(use: _Use) -> bool:
    return use.is_number and use.column in map(use.target.names.get, use.target.filled)
