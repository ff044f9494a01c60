"""Each table's numbers, by its own groups and by those of the rows that it points to."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from synthtab.core.cells import Ints
from synthtab.evaluation.aggregates.disclosure import is_safe, rounded
from synthtab.evaluation.aggregates.facts import Facts, rows_to_ask
from synthtab.evaluation.aggregates.questions import Questions
from synthtab.evaluation.aggregates.results import Aggregate, Aggregates
from synthtab.evaluation.aggregates.run import ask, clear_gap, most_columns
from synthtab.evaluation.database import views
from synthtab.evaluation.database.children import MEAN_LIMITS, is_shared
from synthtab.evaluation.database.databases import Databases
from synthtab.evaluation.database.ties import is_testable
from synthtab.evaluation.intervals import Z
from synthtab.evaluation.study import Sample


def compare_aggregates(databases: Databases) -> Aggregates | None:
    drawn = (name for name in databases.layout.tables if not databases.is_copied(name))
    tables = {n: _facts(databases, n) for n in drawn if is_testable(databases.studies[n])}
    roots = (root for root in databases.layout.roots if root in tables)
    sizes = [one for root in roots for one in _sizes(databases, root, *tables[root])]
    return ask([facts for facts, _ in tables.values()], sizes)


def _facts(databases: Databases, table: str) -> tuple[Facts, Ints]:
    """With the rows that they are of."""
    sample, study, layout = databases.samples[table], databases.studies[table], databases.layout
    rows = rows_to_ask(sample.clusters, databases.side[table], study.rng("aggregates"))
    own = views.columns(databases, table, rows, study.shared[: most_columns(len(rows))])
    for link in layout.links_to(table, "owner"):
        own |= views.counts(databases, table, rows, link.table)
    view, borrowed, shared = dict(own), dict[str, str](), dict[str | None, Ints]()
    for link in layout.links_from(table, "owner", "reference"):
        theirs = views.referred(databases, link, rows)
        view, borrowed = view | theirs, borrowed | dict.fromkeys(theirs, link.name)
        if is_shared(link) and not databases.is_copied(link.parent):
            subjects = np.append(databases.samples[link.parent].subjects + 1, 0)
            shared |= dict.fromkeys(theirs, subjects[databases.pointers(link)[rows]])
    numbers = (
        each[rows] for each in (sample.subjects, sample.keys, sample.clusters, sample.people)
    )
    facts = Facts(
        sample=Sample({name: seen.cells for name, seen in view.items()}, *numbers),
        is_synthetic=databases.side[table][rows] == 1,
        measures={name: seen.measure for name, seen in view.items()},
        quasi=[name for name, seen in view.items() if seen.is_quasi],
        min_count=databases.min_count,
        real_rows=len(study.real),
        table=table,
        borrowed=borrowed,
        shared=shared,
    )
    return facts, rows


def _sizes(databases: Databases, root: str, facts: Facts, rows: Ints) -> Iterator[Aggregate]:
    """The rows of each of the user's tables, per subject."""
    facts = replace(facts, sample=replace(facts.sample, clusters=facts.sample.subjects))
    whole = Questions(facts, facts.whole, clear_gap(10 * len(databases.layout.tables)))
    for table in (n for n in databases.descendants(root) if n in databases.schema.source.tables):
        (seen,) = views.counts(databases, root, rows, table).values()
        counts, real = seen.cells.numbers, ~facts.is_synthetic
        if not counts[real].any():
            continue
        gap = whole.means(counts[:, None], np.ones((len(rows), 1)))
        is_clear = gap.beyond(whole.errors).item() > 0
        status = MEAN_LIMITS.grade(is_clear * gap.beyond(Z).item() / gap.real.item())
        known, made = (rounded(mean.item(), mean.item()) for mean in (gap.real, gap.synthetic))
        may_show = is_safe(counts[real], facts.sample.people[real], facts.min_count)
        yield Aggregate(
            statistic="size",
            status=status,
            fault=None if status == "pass" else "high" if made > known else "low",
            real=known if may_show else None,
            synthetic=made if may_show else None,
            within_noise=not is_clear,
            table=table,
            by=root,
        )
