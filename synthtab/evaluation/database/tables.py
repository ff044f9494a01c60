"""Each table by itself, with the checks of a single table: columns, pairs, steps and privacy."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from synthtab.database.joined import foreign_columns
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.intake import Side
from synthtab.evaluation.database.results import TableResult
from synthtab.evaluation.database.ties import is_testable
from synthtab.evaluation.encoding import RowSpace
from synthtab.evaluation.fidelity.columns import compare_columns
from synthtab.evaluation.fidelity.pairs import compare_pairs, moments
from synthtab.evaluation.fidelity.places import compare_points
from synthtab.evaluation.fidelity.shares import compare_shares
from synthtab.evaluation.grades import Status, worst, worst_tested
from synthtab.evaluation.intake import thresholds_of
from synthtab.evaluation.privacy import attack_rows
from synthtab.evaluation.privacy.identifiers import graded_overlap
from synthtab.evaluation.privacy.results import Privacy
from synthtab.evaluation.privacy.risk import among
from synthtab.evaluation.privacy.unchecked import search_unchecked
from synthtab.evaluation.relational.histories import HOLDOUT, REAL, SYNTHETIC, Histories
from synthtab.evaluation.relational.privacy import attack_histories
from synthtab.evaluation.relational.results import Figures, HistoryResults
from synthtab.evaluation.relational.steps import compare_steps
from synthtab.evaluation.results import Evidence, Sizes
from synthtab.evaluation.study import MIN_COUNT, MIN_ROWS, Study
from synthtab.evaluation.verdicts.privacy import privacy_findings
from synthtab.identifiers import Identifier
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.values import Values

MOST_ROWS = 15_000
MOST_CELLS = 300_000
FEWEST_KEPT = 0.5
FAINT = 0.001  # of the rows; among many columns, some have so few of one person's values by chance
LONG = 4  # rows a parent on average, from which a table's histories are attacked by themselves


def judge_table(databases: Databases, name: str, families: Histories | None) -> TableResult:
    """`families` has some of the table's rows with all their siblings."""
    layout, sizes = databases.layout.tables[name], databases.sizes(name)
    is_hidden = name not in databases.schema.source.tables
    role: Literal["root", "owned", "reference"] = "root"
    if layout.copied or databases.layout.owner(name):
        role = "reference" if layout.copied else "owned"
    evidence = None
    status: Status = "untested"
    if databases.is_copied(name):
        status = "pass"
    elif sizes[REAL] and sizes[SYNTHETIC]:
        evidence = _evidence(databases, name, families)
        status = _fidelity(evidence)
    missized = _is_missized(databases, name)
    lacking = not is_hidden and name not in databases.sides[SYNTHETIC].given
    absent = databases.sides[SYNTHETIC].absent.get(name, ())
    return TableResult(
        name=name,
        role=role,
        people=layout.people,
        copied=name in databases.verbatim,
        lacking=lacking,
        lacks=tuple(sorted(absent)),
        shared_by=tuple(k.table for k in databases.layout.links_to(name, "owner") if is_hidden),
        missized=missized,
        status="fail" if absent or missized or (lacking and not layout.copied) else status,
        privacy=_privacy(databases, name, evidence),
        rows=databases.figures(name),
        evidence=evidence,
    )


def _is_missized(databases: Databases, name: str) -> bool:
    """Whether an owned table has enough rows is for its parent's counts to say."""
    real, made, _ = databases.sizes(name)
    if not real or databases.layout.owner(name):
        return not real and made >= MIN_COUNT
    roots = [databases.sizes(root) for root in databases.layout.roots]
    main = max(roots, default=[1, 1])
    scale = main[SYNTHETIC] / max(1, main[REAL])
    # A table that others only refer to may keep its size, or grow with them.
    return not made or (real >= MIN_ROWS and made / real < FEWEST_KEPT * min(1, scale))


def _fidelity(evidence: Evidence) -> Status:
    grades = [one.status for one in evidence.columns] + [one.status for one in evidence.shares]
    grades += [one.status for one in evidence.points]
    grades += [evidence.pairs.status] if evidence.pairs else []
    grades += [evidence.histories.status] if evidence.histories else []
    return worst_tested(grades)


def _privacy(databases: Databases, name: str, evidence: Evidence | None) -> Status:
    """A table of people that the user chose to copy is no fault of the generator's."""
    layout = databases.layout.tables[name]
    if layout.copied:
        return "warn" if layout.people and name in databases.verbatim else "pass"
    if name in databases.verbatim:
        return "fail"
    if not evidence:
        return "untested"
    found = evidence.privacy
    grades = [finding.status for finding in privacy_findings(found)]
    return grades[0] if grades else "untested" if "distance_auc" in found.untested else "pass"


def _evidence(databases: Databases, name: str, families: Histories | None) -> Evidence:
    whole, schema = databases.studies[name], databases.schema.schemas[name]
    most = min(MOST_ROWS, MOST_CELLS // max(1, len(whole.measures)))
    sample = whole.at_most(most)
    study = sample.evened()
    real, synthetic = (_parsed(databases, side, name) for side in databases.sides[:HOLDOUT])
    shares = compare_shares(real, synthetic)
    kinds = dict.fromkeys(whole.measures, "reference") | {c.name: c.kind for c in schema.columns}
    columns, pairs, histories = compare_columns(study, whole, kinds, shares), None, None
    if not is_testable(study):
        columns = tuple(
            replace(c, status="untested", unclear=False) if c.status == "pass" else c
            for c in columns
        )
    elif count := len((joint := study.narrowed()).shared) - 1:
        pairs = compare_pairs(joint, moments(joint, joint.real), ~np.eye(count + 1, dtype=bool))
    if families and is_testable(study) and (steps := compare_steps(families)):
        parents = Figures(*(int(count) or None for count in families.headcounts))
        status = worst(each.status for each in steps)
        key = tuple(link.parent for link in databases.layout.links_from(name, "owner"))
        histories = HistoryResults(key, status, (), parents, steps=steps)

    privacy = Privacy((), (), (), None)
    if not databases.layout.tables[name].copied:
        privacy = _searched(databases, name, _attacked(databases, name, sample, families))
    rows = len(whole.real), len(whole.synthetic), len(whole.holdout)
    subjects = len(pd.unique(whole.real.subjects))
    sampled = most if max(rows) > most else None
    charted = len(study.real) if len(study.real) < len(whole.real) else None
    sizes = Sizes(*rows, len(schema.columns), subjects, sampled, whole.min_count, charted)
    evidence = Evidence(sizes, columns, pairs, None, None, (), (), privacy, shares, histories)
    return replace(evidence, thresholds=thresholds_of(schema), points=compare_points(study))


def _parsed(databases: Databases, side: Side, name: str) -> ParsedTable:
    """With the cells that are read already."""
    schema, absent = databases.schema.schemas[name], side.lacks(name)
    names = [column.name for column in schema.columns if column.name not in absent]
    table = ParsedTable(side.frame(name, names), schema)
    table.rows = {n: side.linked[name].rows[n] for n in schema.measures if n not in absent}
    if side is databases.sides[REAL]:
        table.people_by_key = databases.profile.people[name]
    return table


def _attacked(
    databases: Databases, name: str, sample: Study, families: Histories | None
) -> Privacy:
    whole, layout = databases.studies[name], databases.layout
    space = RowSpace(sample) if is_testable(sample) else None
    key = (layout.root_of(name),) if layout.owner(name) else ()
    privacy = attack_rows(whole, sample, space, [key])
    if privacy.personal:
        clear = (one for one in privacy.personal if one.status == "fail" or one.share >= FAINT)
        privacy = replace(privacy, personal=tuple(clear))
    attacks = privacy.attacks
    if space and families and len(families.side) >= LONG * families.headcounts.sum():
        seen = float((families.side == REAL).sum() / len(whole.real))
        attacks = attack_histories(families, seen) + attacks
    runs = sum(not table.copied for table in layout.tables.values())
    attacks = tuple(one if one.name == "exact_copies" else among(one, runs) for one in attacks)
    return replace(privacy, attacks=attacks)


def _searched(databases: Databases, name: str, privacy: Privacy) -> Privacy:
    """For real identifiers: in its own, in columns that repeat another table's, and in others."""
    schema, form = databases.schema.schemas[name], databases.schema.form(name)
    real, synthetic = (side.frame(name) for side in databases.sides[:HOLDOUT])
    identifiers: dict[str, Identifier] = {}
    for column, borrowed in form.borrowed.items():
        source = borrowed.sources[0]
        theirs = databases.layout.link(source.via[-1]).parent
        found = databases.schema.schemas[theirs].identifiers.get(source.column)
        is_foreign = column in foreign_columns(databases.layout, name)
        if found and not (is_foreign or databases.layout.tables[theirs].copied):
            identifiers[column] = found
    identifiers |= schema.identifiers
    subjects = databases.studies[name].real.subjects
    known, made = (
        {column: Values.of(frame[column]).stripped() for column in identifiers}
        for frame in (real, synthetic)
    )
    return replace(
        privacy,
        identifiers=graded_overlap(known, made, identifiers, schema.locale, subjects),
        unchecked=search_unchecked(
            schema, real, synthetic, schema.json.flat_names(form.headers) or list(real)
        ),
    )
