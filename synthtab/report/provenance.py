"""How a synthetic table was made. Field names are the keys under `provenance` in the JSON."""

from dataclasses import dataclass
from typing import Literal

from synthtab.privacy.ledger import Ledger

Ending = Literal["planned", "converged", "memorising", "time", "interrupt"]


@dataclass(frozen=True)
class TrainingPoint:
    """One point of the training curve. Losses are in nats a row."""

    step: int
    training_loss: float
    validation_loss: float
    memorisation: float  # AUC of telling training from validation rows by their likelihood


@dataclass(frozen=True)
class Treatment:
    column: str
    kind: str
    treatment: str  # in words, such as "invented; no real value is used"
    protected: float = 0.0  # the share of its cells that privacy protection changed


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The report prints every text in here, so none may quote a real cell."""

    seed: int
    device: str
    fit_seconds: float
    training_rows: int
    validation_rows: int
    steps: int
    ending: Ending
    memorisation: float | None  # of the weights that were kept; a private fit never looks
    memorisation_limit: float | None
    kept_step: int | None = None
    curve: tuple[TrainingPoint, ...] = ()
    columns: tuple[Treatment, ...] = ()
    notices: tuple[str, ...] = ()
    architecture: str = "trade"
    ledger: Ledger | None = None


@dataclass(frozen=True)
class NetworkFit:
    """One of a database's networks."""

    name: str  # in words, such as "orders" or "orders, references"
    training_rows: int
    steps: int
    ending: Ending
    memorisation: float | None = None
    memorisation_limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class DatabaseProvenance:
    """As `Provenance`, for related tables."""

    seed: int
    device: str
    fit_seconds: float
    networks: tuple[NetworkFit, ...] = ()
    notices: tuple[str, ...] = ()
    ledger: Ledger | None = None
