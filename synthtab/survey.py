"""All that is decided about a table before any training: its schema, subjects and rules."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd

from synthtab.cells import Bools, Ints, Rows, countable
from synthtab.errors import SynthtabError
from synthtab.records import to_json
from synthtab.rules import AnyRule, find_rules
from synthtab.schema import Overrides, Schema, infer_schema, read_overrides

_LISTING = "min", "max", "categories", "examples"


@dataclass(frozen=True)
class Choices:
    """What the user says about the table."""

    overrides: Overrides = field(default_factory=Overrides)
    subject: str | None = None
    min_count: int = 5
    locale: str = "en_US"

    def __post_init__(self) -> None:
        if self.min_count < 1:
            raise SynthtabError(f"The minimum count must be 1 or more, but is {self.min_count}.")

    def without_values(self) -> "Choices":
        """Without the cells that a schema file lists, which only a private fit reads."""
        columns = {
            name: {key: value for key, value in settings.items() if key not in _LISTING}
            for name, settings in self.overrides.columns.items()
        }
        return replace(self, overrides=replace(self.overrides, columns=columns))


def overrides_from(path: str | Path | None) -> Overrides:
    return Overrides() if path is None else read_overrides(path)


def check_frame(frame: object, role: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise SynthtabError(
            f"{role} must be a pandas DataFrame, but its type is {type(frame).__name__}. "
            "Read or convert it with pandas first."
        )


class Survey:
    def __init__(self, frame: pd.DataFrame, choices: Choices) -> None:
        check_frame(frame, "The table")
        self.frame, self.min_count, self.overrides = frame, choices.min_count, choices.overrides
        self.schema: Schema = infer_schema(
            frame,
            choices.overrides,
            subject=choices.subject,
            min_count=choices.min_count,
            locale=choices.locale,
        )
        self.choices = choices
        self.is_subject_chosen = (choices.subject, choices.overrides.subject) != (None, None)
        self.people = countable(self.schema.people(frame), self.min_count)  # for thresholds
        self.subjects = self.people[:, 0]  # for splitting rows
        self.quasi = [column.name for column in self.schema.columns if column.quasi]

    @cached_property
    def rows(self) -> Rows:
        return self.schema.parse(self.frame)

    @cached_property
    def rules(self) -> tuple[AnyRule, ...]:
        return find_rules(
            self.rows,
            self.schema.measures,
            self.people,
            min_count=self.min_count,
            quasi=self.quasi,
            declared=self.schema.rules,
            off=self.schema.rules_off,
        )

    def exceptions(self, rule: AnyRule) -> int:
        """How many real rows break a rule."""
        return int(rule.broken(self.rows).sum())


def set_aside(subjects: Ints, wanted: int, rng: np.random.Generator) -> Bools:
    """Choose whole subjects at random, with about `wanted` rows and at most half of all."""
    sizes = np.bincount(subjects)
    order = rng.permutation(len(sizes))
    order = order[sizes[order] <= max(wanted, sizes.min())]
    running = np.cumsum(sizes[order])
    before = running - sizes[order]
    return np.isin(subjects, order[(before < wanted) & (running <= len(subjects) / 2)])


def fingerprint_of(rows: Rows, *settings: object) -> int:
    """A number that tells one fit from another."""
    digest = blake2b(json.dumps(to_json(settings)).encode(), digest_size=7)
    for cells in rows.values():
        digest.update(cells.numbers.tobytes() + cells.labels.codes.tobytes())
    return int.from_bytes(digest.digest())
