"""What the user says about a database."""

from dataclasses import field

from synthtab.core.records import stored
from synthtab.schema import Overrides


@stored("ForeignKey")
class ForeignKey:
    columns: tuple[str, ...]
    parent: str  # "" says that the columns point to nothing
    keys: tuple[str, ...] = ()  # if empty, the parent's primary key
    owner: bool | None = None
    is_constraint: bool = False  # a SQL database declares it, so it is never refused


@stored("DeclaredKeys")
class DeclaredKeys:
    """A table's constraints. What is None is found from the rows."""

    key: tuple[str, ...] | None = None
    unique: tuple[tuple[str, ...], ...] | None = None
    links: tuple[ForeignKey, ...] = ()
    find_links: bool = True  # whether foreign keys are sought in its other columns
    order: str | None = None  # the column that orders the rows of one owner, or "" for none
    find_groups: bool = True  # whether columns that rows share may move to a hidden table
    constraints: tuple[tuple[str, ...], ...] = ()  # a SQL database's unique keys, never refused
    is_binary: bool = False  # whether a key holds bytes, so that the table is not copied unasked


@stored("DatabaseOptions")
class DatabaseOptions:
    tables: dict[str, Overrides] = field(default_factory=dict)  # of columns and rules
    copy: tuple[str, ...] = ()
    synthesise: tuple[str, ...] = ()
    min_count: int = 5
    locale: str = "en_US"
    is_private: bool = False  # if so, no table is copied but those in `copy`
    keys: dict[str, DeclaredKeys] = field(default_factory=dict)
    named: tuple[str, ...] = ()  # the tables that a schema file names
    strict_schema: bool = False  # if so, a database that has drifted from the file is refused
    corrections: dict[str, str] = field(default_factory=dict)  # until the tables are known
