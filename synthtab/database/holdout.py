"""Setting whole subjects aside from all their tables, as the report's control."""

from functools import partial

import numpy as np
import pandas as pd

from synthtab.core import seeds
from synthtab.core.cells import Bools
from synthtab.database.joined import Joined
from synthtab.database.layout import Layout
from synthtab.database.linked import follow, subjects_of
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile, Structure
from synthtab.database.tables import Frames
from synthtab.schema import FEWEST_ROWS
from synthtab.schema.aside import hashed_holdout, rows_to_hold
from synthtab.schema.profile import set_aside

_FEW_REFERRED = 500  # rows; a smaller table that others only refer to, as of staff, is not split


def split(
    frames: Frames, options: DatabaseOptions, share: float, seed: int, is_capped: bool = False
) -> tuple[DatabaseProfile, dict[str, pd.DataFrame]]:
    """The training rows' profile, and the holdout. The tables' structure is found on the whole.

    A table that is not split is in both. With no subject to hold out, the holdout has no rows.
    """
    whole = Structure(frames, options)
    aside = _Split(whole.joined, share, seed, options.is_private, is_capped).aside if share else {}
    if not any(rows.any() for rows in aside.values()):
        return DatabaseProfile(frames, options, whole), {n: f[:0] for n, f in frames.items()}
    training = {
        n: f[~aside[n]].reset_index(drop=True) if n in aside else f for n, f in frames.items()
    }
    holdout = {
        name: frame[aside[name]] if name in aside else frame for name, frame in frames.items()
    }
    return DatabaseProfile(training, options, whole), holdout


def is_only_referred_to(layout: Layout, root: str) -> bool:
    roles = {link.role for link in layout.links_to(root) if link.table != root}
    return bool(roles) and "owner" not in roles


class _Split:
    """`aside` has the held-out rows of each table that is split."""

    def __init__(
        self, joined: Joined, share: float, seed: int, is_private: bool, is_capped: bool
    ) -> None:
        self._joined, self._layout, self._linked = joined, joined.layout, joined.linked
        self._share, self._seed, self._is_capped = share, seed, is_capped
        self._rng = seeds.stream(seed, "holdout")
        self.aside: dict[str, Bools] = {}
        for root in sorted(self._layout.roots, key=partial(is_only_referred_to, self._layout)):
            is_referred, size = is_only_referred_to(self._layout, root), self._linked[root].size
            # In a private fit, no number of rows may decide what is learned from.
            if (
                is_referred
                if is_private
                else size < (_FEW_REFERRED if is_referred else FEWEST_ROWS)
            ):
                continue
            tables = [name for name in self._layout.tables if self._layout.root_of(name) == root]
            held = self._hashed(root) if is_private else self._drawn(root, tables)
            if is_referred:
                with_theirs = self._with_referrers(root, held)
                if with_theirs is None and not self._layout.tables[root].people:
                    continue
                held = held if with_theirs is None else with_theirs
            for name in tables:
                rows = follow(self._linked, name, self._layout.lineage(name))
                self.aside[name] = np.append(held, False)[rows]

    def _drawn(self, root: str, tables: list[str]) -> Bools:
        """By the subjects' rows in all their tables."""
        size = self._linked[root].size
        subjects = np.concatenate([subjects_of(self._linked, self._layout, t) for t in tables])
        subjects = subjects[subjects < size]
        wanted = rows_to_hold(len(subjects), size, self._share, is_capped=self._is_capped)
        return set_aside(subjects, wanted, self._rng)[:size]

    def _hashed(self, root: str) -> Bools:
        frame = self._joined.frame(root, self._layout.tables[root].key or None)
        return hashed_holdout(frame, None, self._share, self._seed)

    def _with_referrers(self, root: str, held: Bools) -> Bools | None:
        """A client goes where its accounts go. None if most would have to go both ways."""
        is_held, is_kept = np.zeros((2, len(held) + 1), bool)
        for link in (k for k in self._layout.links_to(root) if k.table in self.aside):
            pointers, aside = self._linked[link.table].pointers[link.name], self.aside[link.table]
            is_held[pointers[aside]], is_kept[pointers[~aside]] = True, True
        is_held, is_kept = is_held[:-1], is_kept[:-1]
        return (
            None if (is_held & is_kept).sum() > is_held.sum() / 2 else (is_held | held) & ~is_kept
        )
