"""Setting real rows aside, as the report's control."""

from dataclasses import replace

import pandas as pd

from synthtab import seeds
from synthtab.schema import FEWEST_ROWS
from synthtab.survey import Choices, Survey, set_aside

SHARE = 0.1
MOST_ROWS = 5000


def usual_share(rows: int, is_private: bool) -> float:
    return SHARE if is_private else min(SHARE, MOST_ROWS / rows)


def split(
    frame: pd.DataFrame, decided: Choices, share: float, seed: int, is_private: bool
) -> tuple[Survey, pd.DataFrame]:
    """The whole table says only who the subjects are. All else is decided without the holdout."""
    whole = Survey(frame, decided)
    if is_private:
        from synthtab.private import tossed_aside

        aside = tossed_aside(frame, whole.schema, share, seed)
    else:
        aside = set_aside(whole.subjects, round(share * len(frame)), seeds.stream(seed, "holdout"))
    if not aside.any() or ((~aside).sum() < FEWEST_ROWS and not is_private):
        return whole, frame[:0]
    decided = replace(decided, subject=whole.schema.subject or decided.subject)
    return Survey(frame[~aside].reset_index(drop=True), decided), frame[aside]
