"""Invented tables, and short ways to put them through the product."""

from functools import cache

import numpy as np
import pandas as pd
from faker import Faker

from synthtab.identifiers import IdentifierGenerator
from synthtab.schema import infer_schema

ROWS = 240


def fake(locale="en_US"):
    faker = _faker(locale)
    faker.seed_instance(1)
    return faker


@cache
def _faker(locale):
    return Faker(locale)


def drawn(make, distinct=None, locale="en_US"):
    """A column of `make(faker)`, all fresh or with `distinct` values that recur."""
    faker = fake(locale)
    values = [str(make(faker)) for _ in range(distinct or ROWS)]
    return [values[row % len(values)] for row in range(ROWS)]


def listed(labels):
    return np.random.default_rng(0).choice(labels.split(";"), ROWS).tolist()


@cache
def people(count, seed=0):
    faker = fake()
    faker.seed_instance(seed)
    rows = []
    for index in range(count):
        sex = "FM"[index % 2]
        first = faker.first_name_female() if sex == "F" else faker.first_name_male()
        last = faker.last_name()
        rows.append(
            {
                "number": str(faker.random_int(100_000, 999_999)),
                "code": faker.bothify("??-#####").upper(),
                "first": first,
                "last": last,
                "name": f"{first} {last}",
                "email": f"{first}.{last}{index}@corp.test.com".lower(),
                "phone": faker.numerify("(%##) ###-####"),
                "sex": sex,
                "born": f"{faker.random_int(1940, 2005)}-{index % 12 + 1:02}-{index % 28 + 1:02}",
            }
        )
    return pd.DataFrame(rows)


def visits(count, rows=600, seed=0):
    """Rows that each belong to one of `count` people."""
    chosen = np.random.default_rng(seed).integers(count, size=rows)
    return people(count, seed).iloc[chosen].reset_index(drop=True)


def schema_of(columns, **options):
    return infer_schema(pd.DataFrame(columns, dtype=str), **options)


def without_headers(columns):
    return {f"column_{place}": columns[name] for place, name in enumerate(columns, 1)}


def kind_of(header, values):
    identifier = schema_of({header: values}).identifiers.get(header)
    return identifier and identifier.kind


def invent(identifiers, rows=ROWS, seed=0, locale="en_US"):
    return pd.DataFrame(
        IdentifierGenerator(identifiers, rows, np.random.default_rng(seed), locale).draw(rows)
    )


def replaced(columns, **options):
    return invent(schema_of(columns).identifiers, **options)
