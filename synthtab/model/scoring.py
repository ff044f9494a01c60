"""How likely rows are, column by column, and how that compares with rows the model never saw."""

from itertools import accumulate
from typing import Self

import numpy as np
import pandas as pd

from synthtab.codecs import HistoryEncoder, TableCodec
from synthtab.core.cells import Bools, Cells, Floats, Rows, take
from synthtab.core.records import stored
from synthtab.nn import Network, Past, log_probs
from synthtab.runtime.pool import WorkerPool, worker_pool

PERCENTILES = np.linspace(0, 100, 201)
UNUSUAL = 5  # the percentile of a column's cells below which one is a surprise
SURPRISES = 3  # named for a row, at most
FAULT_MARGIN = 10.0  # nats


@stored("Baseline")
class Baseline:
    """Log-likelihoods of the validation rows."""

    of_rows: tuple[float, ...]  # at each of `PERCENTILES`
    unusual: tuple[float, ...]  # of each column's cells, at `UNUSUAL`

    @classmethod
    def of(cls, codec: TableCodec, of_slots: Floats) -> Self:
        cells = _by_column(codec, of_slots.astype(float)) * _is_cell(codec)
        of_rows = np.percentile(cells.sum(1), PERCENTILES)
        return cls(tuple(of_rows.tolist()), tuple(np.percentile(cells, UNUSUAL, axis=0).tolist()))

    @property
    def fault(self) -> float:
        """The cost of a cell that cannot be: enough to put any row below every validation row."""
        return self.of_rows[-1] - self.of_rows[0] - min(self.unusual) + FAULT_MARGIN

    def percentile(self, log_likelihoods: Floats) -> Floats:
        """Where many validation rows tie, a row like them gets the middle of their range."""
        knots, places = np.unique(np.round(self.of_rows, 3), return_inverse=True)
        middles = np.bincount(places, PERCENTILES) / np.bincount(places)
        return np.interp(log_likelihoods.round(3), knots, middles, left=0, right=100)


def score(
    network: Network,
    codec: TableCodec,
    baseline: Baseline,
    rows: Rows,
    histories: HistoryEncoder | None = None,
) -> pd.DataFrame:
    """Each row's `log_likelihood`, its `percentile`, and its most `surprising_columns`."""
    cells = _cell_scores(network, codec, rows, baseline.fault, histories)
    # Rounded, so that a column whose cells are all alike does not surprise by float error.
    surprise = np.round(np.array(baseline.unusual) - cells, 1)
    worst, names = np.argsort(-surprise, kind="stable")[:, :SURPRISES], list(codec.columns)
    surprising = [
        ", ".join(names[place] for place in places if row[place] > 0)
        for row, places in zip(surprise, worst, strict=True)
    ]
    return pd.DataFrame(
        {
            "log_likelihood": cells.sum(1),
            "percentile": baseline.percentile(cells.sum(1)),
            "surprising_columns": pd.Series(surprising, dtype=str),
        }
    )


def mean_losses(network: Network, codec: TableCodec, rows: Rows) -> pd.Series:
    """For each column. A cell that the model cannot give costs nothing."""
    return -pd.DataFrame(_cell_scores(network, codec, rows, 0), columns=list(codec.columns)).mean()


def _cell_scores(
    network: Network,
    codec: TableCodec,
    rows: Rows,
    fault: float,
    histories: HistoryEncoder | None = None,
) -> Floats:
    def of_span(span: slice) -> Floats:
        past = histories.past(np.arange(span.start, span.stop)) if histories else None
        scores, faults = _scores_and_faults(network, codec, take(rows, span), past)
        return (scores - fault * faults) * _is_cell(codec)

    with worker_pool(network.device) as pool:
        spans = pool.spans(len(next(iter(rows.values()))), codec.chunk_rows)
        return np.concatenate([np.zeros((0, len(codec.columns))), *pool.map(of_span, spans)])


def _scores_and_faults(
    network: Network, codec: TableCodec, rows: Rows, past: Past | None
) -> tuple[Floats, Floats]:
    """[rows, columns] twice: log-probabilities, and faults, which grow from 1 with distance."""
    inside, distances = dict(rows), []
    for name, column in codec.columns.items():
        low, high = column.span or (0.0, 0.0)
        numbers, constraint = rows[name].numbers, codec.constraint(name, rows)
        inside[name] = Cells(numbers.clip(low, high), rows[name].labels)
        with np.errstate(over="ignore"):
            beyond = np.fmax(
                np.fmax(low, constraint.low) - numbers, numbers - np.fmin(high, constraint.high)
            )
            distances.append(np.nan_to_num(beyond / (high - low or 1)).clip(min=0))
    slots = codec.encode_slots(inside, censor=False)
    of_slots = (
        log_probs(network, codec.stack(slots, past), WorkerPool(network.device))
        .numpy()
        .astype(float)
    )
    is_fault = _by_column(codec, np.stack([slot.ignored.numpy() for slot in slots], axis=1)) > 0
    for place, (name, column) in enumerate(codec.columns.items()):
        if len(column.fields) == 1 and not column.fields[0].grids:  # 2.5 is neither 2 nor 3
            is_fault[:, place] |= column.fields[0].precision.is_finer(inside[name].numbers)
        for rule in codec.rules_closed_by(name):
            is_fault[:, place] |= rule.broken(rows)
    distance = np.stack(distances, axis=1)
    return _by_column(codec, of_slots), (is_fault | (distance > 1e-9)) + np.log1p(distance)


def _is_cell(codec: TableCodec) -> Bools:
    """How many rows a subject has is no cell of any of them, and is not scored."""
    return np.array([name not in codec.hidden for name in codec.columns])


def _by_column(codec: TableCodec, of_slots: Floats) -> Floats:
    *starts, _ = accumulate((len(column.fields) for column in codec.columns.values()), initial=0)
    return np.add.reduceat(of_slots, starts, axis=1)
