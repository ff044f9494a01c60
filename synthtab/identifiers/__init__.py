"""Columns that point to a person: finding them, inventing replacements, checking for copies.

Everything here works on columns as stripped text, with "" for a blank.
"""

from synthtab.identifiers.copies import Overlap, overlap
from synthtab.identifiers.detection.detect import KINDS, NAMELIKE_KINDS, PROSE, IdentifierSearch
from synthtab.identifiers.detection.subject import number_people, number_subjects
from synthtab.identifiers.generation.generator import IdentifierGenerator
from synthtab.identifiers.generation.pools import check_locale
from synthtab.identifiers.kinds import Identifier, learn_identifiers
from synthtab.identifiers.locales import locale_notices
