"""Deciding, for a whole table, which columns are identifiers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthtab.cells import Measure, countable, is_countable
from synthtab.errors import SynthtabError, nearest_name
from synthtab.identifiers.disguised import find_disguised_keys
from synthtab.identifiers.evidence import Evidence, Guess
from synthtab.identifiers.kinds import KINDS, REGISTRY, Identifier
from synthtab.identifiers.quasi import find_quasi
from synthtab.identifiers.repeats import learn_repeats
from synthtab.identifiers.sex import find_sex_columns
from synthtab.identifiers.subject import Candidates, PersonKey, number_people, number_subjects

_NEARLY_ALL = 0.9

Verdict = tuple[str, str]  # a kind, and the reason for it


@dataclass(frozen=True)
class Findings:
    identifiers: dict[str, Identifier]
    subject: str | None
    fallbacks: tuple[str, ...]  # what says whose row it is where the subject is blank
    person_keys: tuple[PersonKey, ...]  # the other ways to count people
    quasi: dict[str, str]  # "birth date" or "coordinate", by column
    notices: tuple[str, ...]
    cleared: tuple[str, ...] = ()  # the columns that were declared to be no identifiers


def find_identifiers(
    texts: Mapping[str, pd.Series],
    measures: Mapping[str, Measure],
    *,
    declared: Mapping[str, str | None],
    subject: str | None,
    min_count: int,
    count_people: bool = True,
) -> Findings:
    """Find the identifiers, the subject and the quasi-identifiers.

    `measures` says what each column would be if it were no identifier. `declared` holds the
    user's word on some columns: a kind, or None for "not an identifier". Without `count_people`,
    no key but the subject is counted by.
    """
    _check_choices(texts, declared, subject)
    rows = np.arange(max(map(len, texts.values()), default=0))
    columns = {
        name: Evidence(name, cells, measures.get(name, "category"), min_count, rows)
        for name, cells in texts.items()
    }
    verdicts = {
        name: verdict
        for name, column in columns.items()
        if (verdict := _judge(column, declared, subject))
    }
    quasi = find_quasi(list(columns.values()))
    birth_dates = [name for name in quasi if quasi[name] == "birth date"]
    disguised = find_disguised_keys(columns, _chosen(columns, verdicts)[1], birth_dates)
    for name, reason in disguised.items():
        if name not in declared:
            verdicts[name] = "key", Guess(reason)
    candidates = Candidates(columns, _chosen(columns, verdicts)[1])
    subject = candidates.choose() if subject is None else subject
    fallbacks = candidates.fallbacks(subject) if subject else ()
    owners = (subject, *fallbacks) if subject else ()
    subjects = number_subjects((texts[name] for name in owners), len(rows))
    keys = candidates.person_keys(subjects, birth_dates) if count_people else ()
    people = number_people(subjects, ([texts[name] for name in key] for key in keys))
    counted = [k for k, way in zip(keys, people.T[1:], strict=True) if is_countable(way, min_count)]
    notices, people = candidates.notices(subject, counted), countable(people, min_count)
    for column in columns.values():
        column.subjects = people
    for name, column in columns.items():
        if name not in verdicts and name not in declared and (verdict := _too_rare(column)):
            verdicts[name] = verdict

    chosen, kinds = _chosen(columns, verdicts)
    notices += filter(None, (_notice(name, *verdicts[name]) for name in chosen))
    repeats = learn_repeats(chosen, kinds, subject)
    sex_columns = find_sex_columns(columns, kinds, repeats)
    identifiers = {}
    for name, column in chosen.items():
        kind, reason = verdicts[name]
        form = REGISTRY[kind].learn(column)
        identifiers[name] = Identifier(
            kind, str(reason), form, repeats[name], sex_columns.get(name)
        )
    quasi = {name: reason for name, reason in quasi.items() if name not in chosen}
    cleared = tuple(name for name in declared if name not in chosen)
    return Findings(identifiers, subject, fallbacks, keys, quasi, tuple(notices), cleared)


def _check_choices(
    texts: Mapping[str, pd.Series], declared: Mapping[str, str | None], subject: str | None
) -> None:
    if subject is not None and subject not in texts:
        raise SynthtabError(
            f"The subject {subject!r} is no column of the table. {nearest_name(subject, texts)}"
        )
    for name, kind in declared.items():
        if kind is not None and kind not in KINDS:
            raise SynthtabError(
                f"{kind!r}, given for the column {name!r}, is no kind of identifier. "
                f"{nearest_name(kind, KINDS)}"
            )


def _judge(
    column: Evidence, declared: Mapping[str, str | None], subject: str | None
) -> Verdict | None:
    if kind := declared.get(column.name):
        return kind, "it was declared so"
    if column.name in declared and column.name != subject:
        return None
    for kind, entry in REGISTRY.items() if column.filled else ():
        if reason := entry.find(column):
            return kind, reason
    return ("key", "it is the subject") if column.name == subject else None


def _too_rare(column: Evidence) -> Verdict | None:
    """Rare labels are hidden, so a column with little else would have nothing to be learned."""
    if column.measure != "category" or column.rare_share() < _NEARLY_ALL:
        return None
    if column.distinct < 10 and column.filled < 0.5 * len(column.codes):
        return None  # a short list of labels that is seldom used
    wordy = column.share(r"(?=.*[^\W\d]{3})(\D*|.*\s.*\s.*)") > 0.5 and column.case != "upper"
    long = column.share(r"(?=.*[^\W\d]{3})(?=.* ).{13,}") > 0.5
    reason = f"nearly all of its values are held by fewer than {column.min_count} subjects"
    return "text" if wordy or long else "key", Guess(reason)


def _notice(name: str, kind: str, reason: str) -> str | None:
    stand_in = "filler of a similar length" if kind == "text" else "invented values"
    if isinstance(reason, Guess):
        return (
            f"{name!r} is replaced with {stand_in}, to be safe: {reason}. If it points to nobody, "
            "change its kind in a schema file."
        )
    return f"{name!r} is replaced with {stand_in}: {reason}." if kind == "text" else None


def _chosen(
    columns: Mapping[str, Evidence], verdicts: Mapping[str, Verdict]
) -> tuple[dict[str, Evidence], dict[str, str]]:
    chosen = {name: column for name, column in columns.items() if name in verdicts}
    return chosen, {name: verdicts[name][0] for name in chosen}
