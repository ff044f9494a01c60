"""Every attack that the three tables allow, and the identifiers."""

import pandas as pd

from synthtab.evaluation import copies, inference
from synthtab.evaluation.attacks import LIMITS
from synthtab.evaluation.encoding import Space
from synthtab.evaluation.personal import find_personal_values
from synthtab.evaluation.results import Attack, IdentifierResult, Privacy, UncheckedColumn
from synthtab.evaluation.study import Study
from synthtab.identifiers import overlap
from synthtab.schema import Schema


def attack(
    whole: Study,
    study: Study,
    space: Space | None,
    identifiers: tuple[IdentifierResult, ...],
    unchecked: tuple[UncheckedColumn, ...],
    schema: Schema,
) -> Privacy:
    """`study` is `whole` cut down to size. Without a `space` it is too small to search."""
    comparable = bool(whole.shared) and len(whole.synthetic) > 0
    attacks: list[Attack] = [copies.exact_copies(whole)] if comparable else []
    if space:
        attacks.append(copies.near_copies(study, space, len(study.real) / len(whole.real)))
    if space and study.controlled:
        attacks += [inference.nearest_record(study, space), *inference.membership(study, space)]
        if len(study.shared) > 1:
            attacks.append(inference.attribute_inference(study, space))
            attacks.append(inference.linkability(study, space))
        attacks.append(inference.singling_out(study, space))
    done = {result.name for result in attacks}
    keys = [(schema.subject,) if schema.subject else (), *schema.person_keys]
    return Privacy(
        attacks=tuple(attacks),
        untested=tuple(name for name in LIMITS if name not in done),
        identifiers=identifiers,
        equal_rows=copies.equal_rows(whole) if comparable else None,
        unchecked=unchecked,
        personal=find_personal_values(whole, keys) if comparable else None,
    )


def compare_identifiers(
    schema: Schema, real: pd.DataFrame, synthetic: pd.DataFrame
) -> tuple[IdentifierResult, ...]:
    found = overlap(schema.texts(real), schema.texts(synthetic), schema.identifiers, schema.locale)
    return tuple(
        IdentifierResult(one.column, "fail" if one.copied else "pass", one.share, one.chance_share)
        for one in found
    )
