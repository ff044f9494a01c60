"""How a caller follows the pipeline. Notices do not come here: they go to the logger."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from synthtab.api.progress import Advance, progress_if_long
from synthtab.database.profile import DatabaseProfile
from synthtab.evaluation import Evaluation
from synthtab.identifiers import Overlap
from synthtab.schema.profile import TableProfile

if TYPE_CHECKING:
    from synthtab.io.sql.url import Location
    from synthtab.model.file import AnyManifest


class Listener:
    """Is told of each stage, in this order, and shows only progress. The command line says more."""

    def progress(self, task: str) -> AbstractContextManager[Advance]:
        return progress_if_long(task)

    def wrote_holdout(self, path: "Location", rows: int) -> None: ...

    def profiled(self, profile: TableProfile, held_out: int, is_private: bool) -> None: ...

    def profiled_database(self, profile: DatabaseProfile, held_out: int) -> None: ...

    def trained(self, manifest: "AnyManifest", seconds: float, processes: int) -> None: ...

    def wrote_model(self, path: Path, is_private: bool) -> None: ...

    def wrote_sample(self, path: "Location", rows: int, parts: int, seed: int) -> None: ...

    def wrote_database(self, path: "Location", rows: Mapping[str, int], seed: int) -> None: ...

    def wrote_position(self, path: Path) -> None: ...

    def checked(self, overlaps: Sequence[Overlap]) -> None: ...

    def evaluated(self, results: Evaluation) -> None: ...


QUIET = Listener()
