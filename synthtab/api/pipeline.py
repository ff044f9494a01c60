"""The pipeline: hold out, fit, sample, check and report. It prints nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from synthtab.api.assessment import Assessment, assess, sourced
from synthtab.api.destination import Declarations, Destination
from synthtab.api.frames import storable
from synthtab.api.holdout import split
from synthtab.api.progress import Advance
from synthtab.api.provenance import provenance_of
from synthtab.api.run import KEPT_ROWS, OUTSIDE, ReportOptions, Run
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.database.conforming import Kept
from synthtab.database.tables import Frames
from synthtab.evaluation import check_learner, check_targets, share_warnings
from synthtab.evaluation.fairness.run import compare_fairness
from synthtab.evaluation.privacy.given import search_given
from synthtab.identifiers import Overlap, overlap
from synthtab.io import Dialect, Table, check_format, write_table
from synthtab.io.sql.url import DatabaseUrl
from synthtab.model.completion import keys_from_index, own_levels
from synthtab.model.fairness import FairSampler
from synthtab.model.fit import fit_model
from synthtab.model.fitted import FittedModel
from synthtab.model.options import FitOptions
from synthtab.model.request import SampleOptions, SampleRequest
from synthtab.schema import Schema
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.profile import SchemaOptions, TableProfile
from synthtab.training import training_cells

CHECKED_ROWS = 2_000  # enough to see a column that came out blank or all one value
UNCONDITIONAL_REPORT = (
    "The rows that were asked for differ from the real table on purpose, so the report judges "
    "a sample with no conditions from the same model in their place."
)


class Pipeline(Run):
    """For one table."""

    def generate(
        self,
        table: Table,
        out: Destination,
        model_path: Path | None,
        schema_options: SchemaOptions,
        fit_options: FitOptions,
        sample_options: SampleOptions,
        report_options: ReportOptions,
        replicates: Sequence[Destination] = (),
    ) -> Assessment | None:
        """Every stage. Whatever can be refused is refused before training.

        `replicates` take further copies. Only a regression looks at those.
        """
        self._check_private(table, fit_options)
        is_private, rows = fit_options.budget is not None, sample_options.count(table.rows)
        share, holdout_path = report_options.share, report_options.save_holdout
        out.sink.check_room({out.table: rows})
        if holdout_path:
            check_format(holdout_path)
        if report_options.wanted:
            check_learner()
        is_usual = report_options.holdout_share is None
        profile, holdout = split(
            table.frame, schema_options, share, self.seed, is_private, is_capped=is_usual
        )
        check_targets(profile.schema, report_options.targets)
        if sample_options.given is not None:
            unindexed = _unindexed(sample_options.given, profile.schema, out)
            sample_options = replace(sample_options, given=unindexed)
        sample_options.check(profile)
        out.check_given(profile.schema, sample_options.given)
        analyses = report_options.analyses
        analyses.of_table(profile, [], profile.alike(None), self.seed)
        out.prepare(profile.schema)
        if holdout_path:
            notify(write_table([holdout], holdout_path, table.dialect))
            self.listener.wrote_holdout(holdout_path, len(holdout))

        model = self.fit(profile, fit_options, table.dialect, model_path, len(holdout))
        ledger = model.manifest.ledger
        if ledger and not sample_options.has_size:
            rows = round(ledger.count / (1 - share))
            if model.manifest.schema.hierarchy and not sample_options.has_shares:
                sample_options = replace(sample_options, subjects=rows)
            notify([_noised_size(rows, bool(ledger.subject), sample_options)])
        request = self.request(model, sample_options, rows)
        synthetic, unseen = (
            profile.alike(self.write(request, out, KEPT_ROWS)),
            profile.alike(holdout),
        )
        further = []
        for number, place in enumerate(replicates, 1):
            again = self.request(model, sample_options, rows, number)
            further.append(self.write(again, place, KEPT_ROWS if analyses.formulas else 1))
        self._remove_checkpoint()
        self.listener.checked(overlaps := _overlaps([profile, unseen], synthetic))
        written = synthetic
        if request.source:  # those rows differ on purpose, so only others can show a fault
            size = min(len(profile.frame), KEPT_ROWS if report_options.wanted else CHECKED_ROWS)
            plain = SampleRequest(model, SampleOptions(), size, request.rng)
            synthetic, further = profile.alike(pd.concat(plain.frames(), ignore_index=True)), []
        notify(share_warnings(profile, synthetic))
        if not report_options.wanted:
            return None

        caveats = [UNCONDITIONAL_REPORT] * bool(request.source) + [OUTSIDE] * is_private
        if len(synthetic) >= KEPT_ROWS and not request.source:
            caveats.append(f"The report looks at the copy's first {len(synthetic):,} rows.")
        notify(caveats)
        provenance = provenance_of(model.manifest, self._fit_seconds, caveats)
        targets, name = report_options.targets, out.sink.path.name
        copies = [synthetic, *map(profile.alike, further)]
        own = analyses.of_table(profile, copies, unseen, self.seed)
        if isinstance(fair := request.source, FairSampler):
            sides = profile, fair.pilot, written, unseen
            found = compare_fairness(fair.parity, fair.asked.met_by, *sides, self.seed)
            own = replace(own, fairness=found)
        given = None
        if request.given is not None:
            whole = profile.alike(table.frame)
            given = search_given(whole, request.given, overlaps, profile.min_count)
        tables = profile, synthetic, unseen
        assessment = assess(
            *tables, targets, self.seed, self.listener, name, provenance, own, given
        )
        return sourced(assessment, rows=table.rows)

    def fit_and_save(
        self, table: Table, path: Path, schema_options: SchemaOptions, fit_options: FitOptions
    ) -> None:
        self._check_private(table, fit_options)
        profile = TableProfile(table.frame, schema_options, is_private=bool(fit_options.budget))
        self.fit(profile, fit_options, table.dialect, path)
        self._remove_checkpoint()

    def fit(
        self,
        profile: TableProfile,
        options: FitOptions,
        dialect: Dialect,
        save_to: Path | None = None,
        held_out: int = 0,
    ) -> FittedModel:
        is_private, ranks = options.budget is not None, self.ranks
        self.listener.profiled(profile, held_out, is_private)
        notify(profile.schema.notices)
        dialect = storable(dialect, profile.schema)

        def train(device: torch.device) -> FittedModel:
            with self.listener.progress("Training") as advance:
                return fit_model(
                    profile, options, dialect, self.seed, device, self.checkpoint, ranks, advance
                )

        cells = training_cells(len(profile.frame), len(profile.rows))
        return self._trained(train, cells, is_private, save_to)

    def placed(self, model: FittedModel, rows: int) -> FittedModel:
        """The model on the device that should draw or score so many rows."""
        return model.on(self._device_for(rows * len(model.manifest.codec.slots)))

    def request(
        self, model: FittedModel, options: SampleOptions, rows: int, replicate: int = 0
    ) -> SampleRequest:
        batch = self.position.next_batch(self.seed, replicate)
        return SampleRequest(self.placed(model, rows * options.passes), options, rows, *batch)

    def frames(
        self, request: SampleRequest, advance: Advance, out: Destination | None = None
    ) -> Iterator[pd.DataFrame]:
        """This rank's share of a sample."""
        manifest = request.model.manifest
        definition = manifest.dialect.definition  # a position has its keys under its title
        name = out.table if out else definition.title if definition else ""
        drawn = request.frames(typed=bool(out and out.sink.needs_types), ranks=self.ranks)
        declarations = out.declarations if out else Declarations.of({name: manifest.dialect})
        kept = {name: Kept(manifest.schema, manifest.codec.rules, manifest.codec.pools.labels)}
        # A given key is not mended because an earlier batch had it.
        taken = request.position if request.given is None else Position()
        blocks = declarations.met_by(({name: f} for f in drawn), None, kept, request.rng, taken)
        rows, total = 0, max(len(self.ranks.share(request.count)), 1)
        for block in blocks:
            yield block[name]
            advance(request.done(rows := rows + len(block[name])), total)

    def write(self, request: SampleRequest, out: Destination, keep: int = 1) -> pd.DataFrame:
        """Write this rank's share of a sample. Returns its first `keep` rows, or a few more."""
        written = 0
        kept: list[pd.DataFrame] = []

        def blocks() -> Iterator[Frames]:
            nonlocal written
            for frame in self.frames(request, advance, out):
                if written < keep:
                    kept.append(out.as_drawn(out.table, frame))
                yield {out.table: frame}
                written += len(frame)

        with self.listener.progress("Sampling") as advance:
            self.gate.write(out.sink, blocks())
        total = sum(self.ranks.each(written))
        written_to = out.sink.path, total, self.ranks.count, self.seed
        self.gate.then(lambda: self.listener.wrote_sample(*written_to))
        self.gate.then(self._save_position)
        return pd.concat(kept, ignore_index=True)

    def _check_private(self, table: Table, options: FitOptions) -> None:
        if options.budget and self.ranks.count > 1:
            raise SynthtabError("A private fit runs in one process. Start it without torchrun.")
        if options.budget and table.rows > len(table.frame):
            raise SynthtabError(
                f"A private fit needs every row in memory, and only {len(table.frame):,} of "
                f"{table.rows:,} fit. Keep each subject by the toss of a coin, and fit on those."
            )

    def _remove_checkpoint(self) -> None:
        if self.checkpoint and self.ranks.own == 0:
            self.checkpoint.remove()


def _unindexed(given: pd.DataFrame, schema: Schema, out: Destination) -> pd.DataFrame:
    """A file has no index, so it gets the user's own levels as columns."""
    given, _ = keys_from_index(given, schema)
    is_file = not isinstance(out.sink.path, DatabaseUrl) and out.sink.files
    levels = own_levels(given, schema) if is_file else []
    return (given.reset_index(levels) if levels else given).reset_index(drop=True)


def _overlaps(real: Sequence[ParsedTable], synthetic: ParsedTable) -> tuple[Overlap, ...]:
    schema = synthetic.schema
    known = {name: pd.concat(part.texts[name] for part in real) for name in real[0].texts}
    return overlap(known, synthetic.texts, schema.identifiers, schema.locale)


def _noised_size(count: int, of_subjects: bool, options: SampleOptions) -> str:
    things = "subjects" if of_subjects else "rows"
    said = f"The true number of {things} is private too, so {count:,} is that with noise."
    if of_subjects and options.subjects is None:
        return f"{said} The output has that many rows, unless --rows says otherwise."
    return said
