"""What the report says about how a table was made."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from synthtab.model.fitted import Manifest
from synthtab.report import Provenance, TrainingPoint, Treatment
from synthtab.schema import Column


def provenance_of(manifest: Manifest, seconds: float, caveats: Sequence[str]) -> Provenance:
    history, ledger = manifest.history, manifest.ledger
    provenance = Provenance(
        seed=manifest.seed,
        device=manifest.device,
        fit_seconds=seconds,
        training_rows=manifest.training_rows,
        validation_rows=manifest.validation_rows,
        steps=max(entry.steps for entry in ledger.entries) if ledger else 0,
        ending="planned",
        memorisation=None,
        memorisation_limit=None,
        columns=tuple(
            Treatment(c.name, c.kind, _treatment(c, bool(ledger)), manifest.hidden.get(c.name, 0.0))
            for c in manifest.schema.columns
        ),
        notices=(*caveats, *manifest.schema.notices, *manifest.notices),
        architecture=manifest.architecture.name,
        ledger=ledger,
    )
    if history is None:
        return provenance
    return replace(
        provenance,
        steps=history.validations[-1].step,
        ending=history.ending,
        memorisation=history.kept.memorisation,
        memorisation_limit=history.limit,
        kept_step=history.kept.step,
        curve=tuple(TrainingPoint(**asdict(check)) for check in history.validations),
    )


def _treatment(column: Column, is_private: bool) -> str:
    if column.dropped:
        return "left out"
    if column.identifier:
        return "invented; no real value is used"
    if is_private:
        return "learned with differential privacy"
    if column.measure == "category":
        return "learned, without its rare values"
    exact = "any exact value" if column.quasi else "its extremes"
    return f"learned, without {exact}; written {column.describe().removeprefix('as ')}"
