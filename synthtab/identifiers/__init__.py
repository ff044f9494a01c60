"""Columns that point to a person: finding them, inventing replacements, checking for copies.

Everything here works on columns as stripped text, with "" for a blank.
"""

from synthtab.identifiers.copies import Overlap, overlap
from synthtab.identifiers.find import Findings, find_identifiers
from synthtab.identifiers.invent import Inventor
from synthtab.identifiers.kinds import KINDS, Identifier
from synthtab.identifiers.pools import check_locale
from synthtab.identifiers.subject import number_people, number_subjects

__all__ = [
    "KINDS",
    "Findings",
    "Identifier",
    "Inventor",
    "Overlap",
    "check_locale",
    "find_identifiers",
    "number_people",
    "number_subjects",
    "overlap",
]
