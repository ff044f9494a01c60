"""Does the synthetic table give away real rows? Copies, inference attacks and identifiers."""

from collections.abc import Sequence
from dataclasses import replace

from synthtab.evaluation.encoding import RowSpace
from synthtab.evaluation.privacy import copies, inference
from synthtab.evaluation.privacy.identifiers import graded_overlap
from synthtab.evaluation.privacy.personal import find_personal_values
from synthtab.evaluation.privacy.results import Attack, Privacy
from synthtab.evaluation.privacy.risk import LIMITS
from synthtab.evaluation.privacy.unchecked import search_unchecked
from synthtab.evaluation.study import Study
from synthtab.schema.parsed import ParsedTable


def assess_privacy(
    real: ParsedTable, synthetic: ParsedTable, whole: Study, study: Study, space: RowSpace | None
) -> Privacy:
    """`study` is a subsample of `whole`. Without a `space`, the tables are too small to search."""
    schema = real.schema
    # Every synthetic series has a real namesake, and no real one has, so their keys are set aside.
    whole, study = whole.without(schema.series_key), study.without(schema.series_key)
    keys = [(schema.subject,) if schema.subject else (), *schema.person_keys]
    return replace(
        attack_rows(whole, study, space, keys),
        identifiers=graded_overlap(
            real.texts, synthetic.texts, schema.identifiers, schema.locale, real.subjects
        ),
        unchecked=search_unchecked(schema, real.frame, synthetic.frame),
    )


def attack_rows(
    whole: Study, study: Study, space: RowSpace | None, keys: Sequence[Sequence[str]]
) -> Privacy:
    """What needs only the cells. `keys` has the columns behind each way to count people."""
    comparable = bool(whole.shared) and len(whole.synthetic) > 0
    attacks: list[Attack] = [copies.exact_copies(whole)] if comparable else []
    space = space if study.shared else None
    if space:
        attacks.append(copies.near_copies(study, space, len(study.real) / len(whole.real)))
    if space and study.has_control:
        attacks += [inference.nearest_record(study, space), *inference.membership(study, space)]
        if len(study.shared) > 1:
            attacks.append(inference.attribute_inference(study, space))
            attacks.append(inference.linkability(study, space))
        attacks.append(inference.singling_out(study, space))
    done = {result.name for result in attacks}
    return Privacy(
        attacks=tuple(attacks),
        untested=tuple(name for name in LIMITS if name not in done),
        identifiers=(),
        equal_rows=copies.equal_rows(whole) if comparable else None,
        personal=find_personal_values(whole, keys) if comparable else None,
    )
