"""Deciding, for a whole table, which columns are identifiers."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from synthtab.core.cells import Ints, Measure, countable, is_countable
from synthtab.core.wording import correction
from synthtab.identifiers.detection import accounts, contacts, keys, names, prose
from synthtab.identifiers.detection.composed import find_composed_names
from synthtab.identifiers.detection.disguised import find_disguised_keys
from synthtab.identifiers.detection.evidence import ColumnEvidence, Guess
from synthtab.identifiers.detection.links import NAME_KINDS
from synthtab.identifiers.detection.quasi import find_quasi
from synthtab.identifiers.detection.subject import SubjectCandidates, number_people, number_subjects

# Each gives the reason why a column is of its kind, or None. The first with a reason wins.
DETECTORS: dict[str, Callable[[ColumnEvidence], str | None]] = {
    "email": contacts.find_email,
    "url": contacts.find_url,
    "ip": contacts.find_ip,
    "iban": accounts.find_iban,
    "card": accounts.find_card,
    "national_id": accounts.find_national_id,
    "phone": accounts.find_phone,
    "address": contacts.find_address,
    "username": names.find_username,
    "name": names.find_full_name,
    "middle_name": names.find_middle_name,
    "first_name": names.find_first_name,
    "last_name": names.find_last_name,
    "key": keys.find_key,
    "text": prose.find_text,
}
PROSE = "prose"  # text that a language model learns. Only the user makes it so
KINDS = (*DETECTORS, PROSE)
NAMELIKE_KINDS = (*NAME_KINDS, "username")
TOO_RARE = "nearly all of its values are held by fewer than"
_NEARLY_ALL = 0.9
_LEARNED_AS = {"category": "category", "number": "number", "time": "date", "seconds": "duration"}
_OFFER = ' To learn to write such text, set kind = "prose" for it in a schema file ({}).'

Match = tuple[str, str]  # a kind, and the reason for it


class IdentifierSearch:
    """The identifiers, the subject and the quasi-identifiers of a table.

    `measures` says what each column would be if it were no identifier. `declared` has the kinds
    that the user gave, with None for "not an identifier". Without `count_people`, thresholds
    count rows, and the subject that was found is only the `likely_subject`. `owners` has each row's
    people, in one or more ways, where other tables say whose it is. Then no subject is sought.
    """

    def __init__(
        self,
        texts: Mapping[str, pd.Series],
        measures: Mapping[str, Measure],
        *,
        declared: Mapping[str, str | None],
        subject: str | None,
        min_count: int,
        count_people: bool = True,
        owners: Ints | None = None,
    ) -> None:
        rows = np.arange(max(map(len, texts.values()), default=0))
        self.columns = columns = {
            name: ColumnEvidence(name, cells, measures.get(name, "category"), min_count, rows)
            for name, cells in texts.items()
        }
        self._matches: dict[str, Match] = {}
        self._keep({name: _match(column, declared, subject) for name, column in columns.items()})
        self._keep(find_composed_names(columns, self.kinds, declared))
        quasi = find_quasi(list(columns.values()))
        birth_dates = [name for name in quasi if quasi[name] == "birth date"]
        disguised = find_disguised_keys(columns, self.kinds, birth_dates)
        self._keep({n: ("key", Guess(why)) for n, why in disguised.items() if n not in declared})

        self._candidates = candidates = SubjectCandidates(columns, self.kinds)
        self._is_owned = owners is not None
        if subject is None and owners is None:
            subject = candidates.choose()
        self.likely_subject = subject
        keys = (subject, *candidates.fallbacks(subject)) if subject else ()
        if owners is None:
            owners = number_subjects((texts[name] for name in keys), len(rows))[:, None]
        subjects = owners[:, 0]
        self.subject, self.fallbacks = (subject, keys[1:]) if count_people else (None, ())
        self.person_keys = candidates.person_keys(subjects, birth_dates) if count_people else ()
        people = number_people(subjects, ([texts[n] for n in key] for key in self.person_keys))
        ways = zip(self.person_keys, people.T[1:], strict=True)
        self._counted = [key for key, way in ways if is_countable(way, min_count)]
        people = countable(np.hstack([owners, people[:, 1:]]), min_count)
        self.people = people if count_people else rows[:, None]  # what thresholds count

        for column in columns.values():
            column.subjects = people
        undecided = [name for name in columns if name not in self.kinds and name not in declared]
        self._keep({name: _too_rare(columns[name]) for name in undecided})
        self.quasi = {name: kind for name, kind in quasi.items() if name not in self.kinds}
        self.cleared = [name for name in declared if name not in self.kinds]

    def notices(self, settled: Collection[str] = ()) -> Iterator[str]:
        """The user has said what the `settled` columns are replaced with."""
        if not self._is_owned:
            is_used = bool(self.subject)
            yield from self._candidates.notices(self.likely_subject, self._counted, is_used)
        for name, kind in (each for each in self.kinds.items() if each[0] not in settled):
            reason = self.reasons[name]
            stand_in = "filler" if kind == "text" else "invented values"
            offer = _OFFER.format(correction(name, PROSE)) * (kind == "text" and not self._is_owned)
            if isinstance(reason, Guess):
                yield (
                    f"{name!r} is replaced with {stand_in}, to be safe: {reason}. If it points to "
                    "nobody, change its kind in a schema file, or as in "
                    f"{correction(name, _LEARNED_AS[self.columns[name].measure])}.{offer}"
                )
            elif kind == "text":
                yield f"{name!r} is replaced with {stand_in}: {reason}.{offer}"

    def _keep(self, matches: Mapping[str, Match | None]) -> None:
        """Add these identifiers. `kinds` is made anew, in the order of the table's columns."""
        self._matches |= {name: match for name, match in matches.items() if match}
        self.kinds = {n: self._matches[n][0] for n in self.columns if n in self._matches}
        self.reasons = {name: reason for name, (_, reason) in self._matches.items()}


def _match(
    column: ColumnEvidence, declared: Mapping[str, str | None], subject: str | None
) -> Match | None:
    if kind := declared.get(column.name):
        return kind, "it was declared so"
    if column.name in declared and column.name != subject:
        return None
    for kind, detector in DETECTORS.items() if column.filled else ():
        if reason := detector(column):
            return kind, reason
    return ("key", "it is the subject") if column.name == subject else None


def _too_rare(column: ColumnEvidence) -> Match | None:
    """Rare labels are hidden, so a column with little else would have nothing to be learned."""
    if column.measure != "category" or column.rare_share() < _NEARLY_ALL:
        return None
    if column.distinct < 10 and column.filled < 0.5 * len(column.codes):
        return None  # a short list of labels that is seldom used
    wordy = column.share(r"(?=.*[^\W\d]{3})(\D*|.*\s.*\s.*)") > 0.5 and column.case != "upper"
    long = column.share(r"(?=.*[^\W\d]{3})(?=.* ).{13,}") > 0.5
    reason = f"{TOO_RARE} {column.min_count} subjects"
    return "text" if wordy or long else "key", Guess(reason)
