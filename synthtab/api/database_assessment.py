"""The last stage for related tables. Like that for one table, it needs no torch."""

from collections.abc import Sequence
from dataclasses import replace

from synthtab import report
from synthtab.api.analyses import NOT_ANALYSED, Analysed
from synthtab.api.assessment import Assessment
from synthtab.api.listener import QUIET, Listener
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames
from synthtab.evaluation.database.run import evaluate_database
from synthtab.evaluation.verdicts.private_fits import for_a_private_fit


def assess_database(
    profile: DatabaseProfile,
    synthetic: Frames,
    holdout: Frames | None,
    seed: int,
    listener: Listener = QUIET,
    name: str = "Synthetic database",
    provenance: report.DatabaseProvenance | None = None,
    targets: Sequence[str] = (),
    analysed: Analysed = NOT_ANALYSED,
) -> Assessment:
    """`profile` is of what the generator was fitted on. A target is written `table.column`."""
    with listener.progress("Evaluating") as advance:
        results = evaluate_database(
            profile, synthetic, holdout, targets=targets, seed=seed, advance=advance
        )
    results = analysed.added_to(results)
    results = for_a_private_fit(results) if provenance and provenance.ledger else results
    listener.evaluated(results)
    return Assessment(replace(results, notices=profile.drift + results.notices), provenance, name)
