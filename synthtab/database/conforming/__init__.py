"""The last step before a sink: drawn rows are made to meet all that a database declares."""

from synthtab.database.conforming.conformer import Conformer
from synthtab.database.conforming.foresight import refusals, unchecked, vetted
from synthtab.database.conforming.kept import Kept, kept_in
