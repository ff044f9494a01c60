"""From three databases to an `Evaluation`."""

from collections.abc import Callable, Iterator, Sequence

from synthtab.core.wording import listed
from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames
from synthtab.evaluation.database.aggregates import compare_aggregates
from synthtab.evaluation.database.children import compare_children, foreign_key
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.detection import detect
from synthtab.evaluation.database.keys import check_keys
from synthtab.evaluation.database.privacy import attack_subjects
from synthtab.evaluation.database.results import DatabaseEvidence, TableDetector
from synthtab.evaluation.database.rules import check_rules
from synthtab.evaluation.database.tables import judge_table
from synthtab.evaluation.database.ties import compare_ties
from synthtab.evaluation.database.utility import check_targets, predict
from synthtab.evaluation.learner import xgboost_loaded
from synthtab.evaluation.relational.histories import SYNTHETIC
from synthtab.evaluation.results import Evaluation, Sizes
from synthtab.evaluation.verdicts import judge
from synthtab.evaluation.verdicts.aggregates import size_notices

FAMILY_ROWS = 15_000


def evaluate_database(
    profile: DatabaseProfile,
    synthetic: Frames,
    holdout: Frames | None = None,
    *,
    targets: Sequence[str] = (),
    seed: int = 0,
    advance: Callable[[int, int], object] = lambda done, total: None,
) -> Evaluation:
    """As `evaluate`, for related tables. A faulty synthetic database is a result, and no error."""
    check_targets(profile.schema, targets)
    layout = profile.schema.layout
    total = len(layout.tables) + 4
    advance(0, total)
    databases = Databases(profile, synthetic, holdout or {}, seed)

    tables = []
    detectors: list[TableDetector] = []
    with xgboost_loaded():
        for done, name in enumerate(layout.tables, 1):
            advance(done, total)
            families = databases.families(name, FAMILY_ROWS)
            tables.append(judge_table(databases, name, families))
            detectors += () if databases.is_copied(name) else detect(databases, name, families)
        advance(total - 3, total)
        predicted = tuple(predict(databases, targets))
    advance(total - 2, total)
    keys, children, ties = (
        check_keys(databases),
        compare_children(databases),
        compare_ties(databases),
    )
    advance(total - 1, total)
    evidence = DatabaseEvidence(
        sizes=_sizes(databases),
        tables=tuple(tables),
        links=tuple(map(foreign_key, profile.schema.source.links)),
        keys=keys,
        children=children,
        ties=ties,
        rules=check_rules(databases),
        detectors=tuple(detectors),
        targets=predicted,
        subjects=tuple(attack_subjects(databases, root) for root in layout.roots),
        extra_tables=tuple(name for name in synthetic if name not in profile.tables.frames),
        aggregates=compare_aggregates(databases),
    )
    return judge(evidence, (*_notices(databases), *size_notices(evidence.aggregates)), seed)


def _sizes(databases: Databases) -> Sizes:
    """Of all the user's tables together, the copied ones aside."""
    source = databases.schema.source
    names = [name for name, table in source.tables.items() if not table.copied]
    real, made, held = (sum(databases.sizes(name)[side] for name in names) for side in range(3))
    columns = sum(len(databases.schema.form(name).headers) for name in names)
    subjects = sum(databases.sizes(root)[0] for root in databases.layout.roots)
    return Sizes(real, made, held, columns, subjects, None, databases.min_count)


def _notices(databases: Databases) -> Iterator[str]:
    layout, given = databases.schema.source, databases.sides[SYNTHETIC].given
    if left := [
        name for name, table in layout.tables.items() if table.copied and name not in given
    ]:
        yield f"The synthetic database leaves out {listed(left)}. The real rows were used instead."
    seen = [name for name in databases.layout.roots if not databases.unseen[name].all()]
    if partly := [name for name in seen if databases.unseen[name].any()]:
        yield (
            f"Some held-out rows of {listed(partly)} have keys that the real table has too, and "
            "were not used."
        )
    elif seen and not any(rows.any() for rows in databases.unseen.values()):
        yield (
            "The holdout was not used, because the real database has its subjects too. As the real "
            "database, give only the rows that the generator was fitted on."
        )
