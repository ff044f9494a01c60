"""What the user says about a database."""

from dataclasses import field

from synthtab.core.records import stored
from synthtab.schema import Overrides


@stored("DatabaseOptions")
class DatabaseOptions:
    tables: dict[str, Overrides] = field(default_factory=dict)  # of columns and rules
    copy: tuple[str, ...] = ()
    synthesise: tuple[str, ...] = ()
    min_count: int = 5
    locale: str = "en_US"
    is_private: bool = False  # if so, no table is copied but those in `copy`
