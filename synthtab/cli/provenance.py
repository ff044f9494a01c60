"""What the report says about how a table was made."""

from dataclasses import asdict

from synthtab.fitted import Manifest
from synthtab.report import Checkpoint, Provenance, Treatment
from synthtab.schema import Column


def provenance_of(manifest: Manifest, seconds: float) -> Provenance:
    history = manifest.history
    return Provenance(
        seed=manifest.seed,
        device=manifest.device,
        fit_seconds=seconds,
        training_rows=manifest.training_rows,
        validation_rows=manifest.validation_rows,
        steps=history.checks[-1].step,
        ending=history.ending,
        memorisation=history.kept.memorisation,
        memorisation_limit=history.limit,
        kept_step=history.kept.step,
        curve=tuple(Checkpoint(**asdict(check)) for check in history.checks),
        columns=tuple(
            Treatment(c.name, c.kind, _treatment(c), manifest.hidden.get(c.name, 0.0))
            for c in manifest.schema.columns
        ),
        architecture=manifest.architecture.name,
        notices=(*manifest.schema.notices, *manifest.notices),
    )


def _treatment(column: Column) -> str:
    if column.dropped:
        return "left out"
    if column.identifier:
        return "invented; no real value is used"
    if column.measure == "category":
        return "learned, without its rare values"
    exact = "any exact value" if column.quasi else "its extremes"
    return f"learned, without {exact}; written {column.describe().removeprefix('as ')}"
