"""What the report says about how a table was made."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from synthtab.model.database.fitted import DatabaseManifest
from synthtab.model.fitted import Manifest
from synthtab.report import DatabaseProvenance, NetworkFit, Provenance, TrainingPoint, Treatment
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


def database_provenance_of(
    manifest: DatabaseManifest, seconds: float, caveats: Sequence[str]
) -> DatabaseProvenance:
    return DatabaseProvenance(
        seed=manifest.seed,
        device=manifest.device,
        fit_seconds=seconds,
        networks=tuple(_networks(manifest)),
        notices=(*caveats, *manifest.schema.notices, *manifest.notices),
        ledger=manifest.ledger,
    )


def _networks(manifest: DatabaseManifest) -> Iterator[NetworkFit]:
    tables, sizes = [stage.table for stage in manifest.plan.stages], manifest.sizes(1)
    for place, (table, stage) in enumerate(zip(tables, manifest.stages, strict=True)):
        name = table + f", stage {tables[: place + 1].count(table)}" * (tables.count(table) > 1)
        growth = manifest.growth.get(manifest.schema.layout.root_of(table), 1)
        rows = round(sizes[table] / growth)
        if (history := stage.history) is None:
            yield NetworkFit(name, rows, 0, "planned")
        else:
            steps, kept = history.validations[-1].step, history.kept
            yield NetworkFit(name, rows, steps, history.ending, kept.memorisation, history.limit)


def _treatment(column: Column, is_private: bool) -> str:
    if column.dropped:
        return "left out"
    if column.kind == "prose":
        return "learned, without its rare words, names, numbers and contact details"
    if column.identifier:
        return "invented; no real value is used"
    if is_private:
        return "learned with differential privacy"
    if column.measure == "category":
        return "learned, without its rare values"
    exact = "any exact value" if column.quasi else "its extremes"
    return f"learned, without {exact}; written {column.describe().removeprefix('as ')}"
