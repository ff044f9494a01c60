"""Making invented names agree with a row's sex, so that no Mr. Carl is female."""

from collections.abc import Iterable, Mapping

import numpy as np

from synthtab.cells import Cells, Ints
from synthtab.identifiers.evidence import Evidence
from synthtab.identifiers.headers import plain
from synthtab.identifiers.pools import EITHER, FEMALE, MALE
from synthtab.identifiers.repeats import Repeats, joint_codes, same_people

_LABELS = {
    FEMALE: """f w female woman weiblich femme feminin mujer femenino feminino femmina vrouw
        ж женскии 女 女性""",
    MALE: "m male man mannlich homme masculin hombre masculino maschio м мужскои 男 男性",
}
_SEXES = {label: sex for sex, labels in _LABELS.items() for label in labels.split()}


def find_sex_columns(
    columns: Mapping[str, Evidence], kinds: Mapping[str, str], repeats: Mapping[str, Repeats]
) -> dict[str, str]:
    """The column that gives the sex, for each part of the person whom the row describes.

    Rows are generated independently, so a person who spans several has no one sex to agree with.
    """
    source = next((n for n in columns if n not in kinds and _states_sex(columns[n])), None)
    for group in same_people({name: columns[name] for name in kinds}, kinds):
        lead, parts = columns[group[0]], [columns[name] for name in group]
        someone_else = lead.topic == "staff" or lead.says("contact|emergency|beneficiary")
        one_row_each = joint_codes(parts).max() >= 0.7 * lead.filled
        if source and one_row_each and not someone_else and not repeats[lead.name].follows:
            return dict.fromkeys(group, source)
    return {}


def sexes_of(cells: Cells) -> Ints:
    return np.array([*_read(cells.labels.categories), EITHER])[cells.labels.codes]


def _states_sex(column: Evidence) -> bool:
    if column.measure != "category" or not 2 <= column.distinct <= 10:
        return False
    sexes = np.array(_read(column.sample))
    stated = column.counts[sexes != EITHER].sum()
    return FEMALE in sexes and MALE in sexes and stated > 0.8 * column.filled


def _read(labels: Iterable[str]) -> list[int]:
    return [_SEXES.get(plain(label).strip(), EITHER) for label in labels]
