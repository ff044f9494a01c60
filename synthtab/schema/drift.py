"""How a table has drifted from its schema file: columns that are new, gone or of another kind."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from synthtab.core.errors import SynthtabError, nearest_name
from synthtab.core.wording import counted, joined
from synthtab.schema.documents.columns import JsonColumns, is_field_of
from synthtab.schema.documents.shapes import family_of
from synthtab.schema.documents.syntax import SCALARS
from synthtab.schema.inference.changes import change_in
from synthtab.schema.overrides import Overrides

NEEDS_FILE = (
    "A strict schema needs a schema file to hold the data against. Write one with inspect --out, "
    "and give it as --schema."
)
_WAY_OUT = (
    "Correct the data, or bring the file up to date: give each new column a kind or drop = true. "
    "inspect --out writes a new file to compare with."
)


@dataclass(frozen=True)
class Drift:
    """It holds names and kinds, and no cell."""

    known: int = 0  # how many of the columns the file names
    new: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    changed: tuple[tuple[str, str], ...] = ()  # each column, and the rest of its sentence
    others: tuple[str, ...] = ()  # whole sentences

    @classmethod
    def of_columns(cls, given: Mapping[str, pd.Series], asked: Overrides) -> Self:
        named = dict.fromkeys((*asked.named, *asked.flagged))
        new = tuple(name for name in given if name not in named)
        gone = tuple(name for name in named if name not in given and not is_field_of(name, given))
        if gone and len(new) == len(given):  # its header may be a row of real cells
            lost = "None of the columns is one that the file names. Is the header missing?"
            return cls(gone=gone, others=(lost,))
        settings = {name: asked.columns.get(name, {}) for name in given if name in named}
        return cls(len(given) - len(new), new, gone, _changed(given, settings))

    @classmethod
    def of_fields(cls, flat: Mapping[str, pd.Series], json: JsonColumns, asked: Overrides) -> Self:
        """Of the JSON columns that the file names. A list's places count as one."""
        named = set(map(family_of, (*asked.named, *asked.flagged)))
        firsts: dict[str, str] = {}
        for column in (each for each in json.columns.values() if each.name in named):
            for name in (name for name, held in column.fields.items() if held in SCALARS):
                firsts.setdefault(family_of(name), name)
        settings = {name: json.settings_of(name, asked.columns) for name in firsts.values()}
        new = tuple(family for family in firsts if family not in named)
        return cls(len(firsts) - len(new), new, changed=_changed(flat, settings))

    def within(self, table: str) -> Self:
        """With each column as `table.column`."""
        return replace(
            self,
            new=tuple(f"{table}.{name}" for name in self.new),
            gone=tuple(f"{table}.{name}" for name in self.gone),
            changed=tuple((f"{table}.{name}", words) for name, words in self.changed),
            others=tuple(f"Table {table!r}: {sentence}" for sentence in self.others),
        )

    def __add__(self, other: "Drift") -> "Drift":
        return Drift(*(vars(self)[part] + vars(other)[part] for part in vars(self)))

    def refuse(self) -> None:
        """If there is any difference, with all of them."""
        found = [*self.others]
        if self.new:
            found.append(f"The file does not name {_columns(self.new)}.")
        if self.gone:
            found.append(f"The file names {_columns(self.gone)}, which the data no longer has.")
        if found := [*found, *self._changes()]:
            message = " ".join(["The data does not match the schema file.", *found, _WAY_OUT])
            raise SynthtabError(message, cell_free=message)

    @property
    def notices(self) -> tuple[str, ...]:
        """A file that names the lesser part of the columns was not meant to name them all."""
        found = [*self.others, *self._changes()]
        if self.known <= len(self.new) > 0:
            said = f"The schema file names {self.known:,} of {self.known + len(self.new):,} columns"
            left = joined(list(map(repr, self.new)))
            return (*self._strictly(found), f"{said}, and leaves {left} to inference.")
        if self.new:
            unnamed = f"The schema file does not name {_columns(self.new)}."
            found.append(f"{unnamed} What it does not name is inferred, and goes into the copy.")
        return self._strictly(found)

    def _changes(self) -> Iterator[str]:
        return (f"Column {name!r} {words}." for name, words in self.changed)

    @staticmethod
    def _strictly(found: Sequence[str]) -> tuple[str, ...]:
        return (" ".join([*found, "--strict-schema would refuse that."]),) if found else ()


def check_flagged(flagged: Collection[str], names: Collection[str], table: str = "") -> None:
    """Refuse a `--column` for a column that is not among the `names`."""
    for name in (name for name in flagged if name not in names and not is_field_of(name, names)):
        whose = f"table {table!r}" if table else "the table"
        raise SynthtabError(
            f"--column names a column {name!r}, which {whose} does not have. "
            f"{nearest_name(name, names)}"
        )


def _changed(
    given: Mapping[str, pd.Series], settings: Mapping[str, dict[str, object]]
) -> tuple[tuple[str, str], ...]:
    changes = {name: change_in(name, given[name], said) for name, said in settings.items()}
    return tuple(
        (name, f"is declared as {settings[name]['kind']!r}, but {change}")
        for name, change in changes.items()
        if change
    )


def _columns(names: Sequence[str]) -> str:
    count = "the column" if len(names) == 1 else f"the {counted(len(names), 'column')}"
    return f"{count} {', '.join(map(repr, names))}"
