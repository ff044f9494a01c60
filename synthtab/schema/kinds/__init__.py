"""The kinds of column. A new one is a `Form` in a file here, and its place in `AnyForm`."""

from dataclasses import replace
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
_SAMPLE = 20_000


def decide(values: Values, hints: Hints) -> Decision[Form] | None:
    """The first form that takes the column. None only if it cannot be the kind that was asked."""
    forms = [form for form in _FORMS if hints.kind in (None, *form.kinds)]
    # A sample rules out the wrong forms and settings cheaply.
    if len(values) > 2 * _SAMPLE and (rough := _first(forms, values.sample(_SAMPLE), hints)):
        forms = forms[forms.index(type(rough.form)) :]
        hints = replace(hints, chosen=rough.proven | hints.chosen)
    return _first(forms, values, hints)


def _first(forms: list[type[Form]], values: Values, hints: Hints) -> Decision[Form] | None:
    return next(filter(None, (form.attempt(values, hints) for form in forms)), None)
