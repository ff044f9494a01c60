"""The kinds of column. A new one is a `Form` in a file here, and its place in `AnyForm`."""

from typing import get_args

from synthtab.schema.kinds.boolean import Boolean
from synthtab.schema.kinds.category import Category
from synthtab.schema.kinds.code import Code
from synthtab.schema.kinds.form import Decision, Form, Hints
from synthtab.schema.kinds.number import Number
from synthtab.schema.kinds.seconds import Duration, TimeOfDay
from synthtab.schema.kinds.time import Time
from synthtab.schema.values import Values

# In the order in which they are tried.
AnyForm = Boolean | Time | TimeOfDay | Duration | Code | Number | Category

_FORMS: tuple[type[Form], ...] = get_args(AnyForm)
KINDS = tuple(kind for form in _FORMS for kind in form.kinds)


def decide(values: Values, hints: Hints) -> Decision[Form] | None:
    """The first form that takes the column. None only if it cannot be the kind that was asked."""
    forms = (form for form in _FORMS if hints.kind in (None, *form.kinds))
    return next(filter(None, (form.attempt(values, hints) for form in forms)), None)
