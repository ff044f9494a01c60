"""What one person alone holds stays hidden, however the table says who they are."""

import json

import numpy as np
import pandas as pd
import pytest

import synthtab
from synthtab.codecs import TableCodec, hide_rare_labels, surplus
from synthtab.core.records import to_json
from synthtab.schema import infer_schema, read_overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.identifiers.samples import people
from tests.schema.files import write_schema

ROWS = 600
OWN = slice(0, 119, 4)  # the rows of the person who recurs
EVERYONE = people(ROWS)
CUSTOMERS = [f"C{1000 + row // 3}" for row in range(ROWS)]


def recurring(*columns):
    """These columns of distinct people, but for one who has 30 rows."""
    table = EVERYONE[list(columns)].copy()
    table.loc[OWN] = np.nan
    return table.fillna(EVERYONE.iloc[0])


def in_two_cases():
    table = recurring("email")
    table.loc[OWN, "email"] = [table.email[0][:i].upper() + table.email[0][i:] for i in range(30)]
    return table


def few_patients():
    table = pd.DataFrame({"patient_id": [f"P{10000 + row % 15 * 7}" for row in range(ROWS)]})
    table.loc[OWN] = "P77777"
    return table


IDENTITIES = {
    "first and last name": recurring("first", "last"),
    "both names beside unique keys": recurring("first", "last").assign(customer_id=EVERYONE.code),
    "both names beside unique addresses": recurring("first", "last").assign(email=EVERYONE.email),
    "a full name": recurring("name"),
    "a surname and a birth date": recurring("last", "born").rename(columns={"last": "surname"}),
    "a birth date alone": recurring("born"),
    "a second key": recurring("code")
    .set_axis(["patient_id"], axis=1)
    .assign(customer_id=CUSTOMERS),
    "a telephone beside the subject": recurring("phone").assign(customer_id=CUSTOMERS),
    "an address typed in several cases": in_two_cases(),
    "one of sixteen patients": few_patients(),
}


def with_secrets(identity, amount):
    rng = np.random.default_rng(0)
    table = identity.assign(
        region=rng.choice(["north", "south", "east"], ROWS),
        spend=rng.lognormal(5, 0.6, ROWS).round(2),
    )
    table.loc[OWN, ["region", "spend"]] = ["CANARY", amount]
    return table


def codec_of(table, **choices):
    profile, rng = TableProfile(table, SchemaOptions(**choices)), np.random.default_rng(0)
    rows = hide_rare_labels(profile.rows, profile.people, 5, rng)
    measures = profile.schema.measures
    return TableCodec.fit(
        rows, measures, profile.rules, profile.people, min_count=5, quasi=profile.quasi, rng=rng
    )


@pytest.mark.parametrize("identity", IDENTITIES)
def test_one_persons_label_and_amount_are_not_stored(identity):
    codec = codec_of(with_secrets(IDENTITIES[identity], 54321.98))
    assert set(codec.columns["region"].field.labels) == {"north", "south", "east"}
    assert codec.columns["spend"].span[1] < 5000
    assert "CANARY" not in json.dumps(to_json(codec))


@pytest.mark.parametrize("identity", IDENTITIES)
def test_an_unedited_schema_file_counts_people_in_the_same_ways(identity, tmp_path):
    table = with_secrets(IDENTITIES[identity], 1.0)
    schema = infer_schema(table)
    write_schema(schema, tmp_path / "schema.toml")
    again = infer_schema(table, read_overrides(tmp_path / "schema.toml"))
    assert np.array_equal(again.people(table), schema.people(table))


def test_the_user_can_have_rows_counted():
    codec = codec_of(with_secrets(few_patients(), 54321.98), subject="")
    assert "CANARY" in codec.columns["region"].field.labels


@pytest.mark.parametrize(
    ("identity", "lacking"),
    [("a second key", "customer_id"), ("both names beside unique keys", "last")],
)
def test_a_way_of_counting_is_skipped_in_a_table_that_lacks_its_column(identity, lacking):
    table = with_secrets(IDENTITIES[identity], 1.0)
    schema = TableProfile(table, SchemaOptions()).schema
    kept = [0, *(1 + i for i, key in enumerate(schema.person_keys) if lacking not in key)]
    assert len(kept) == len(schema.person_keys)
    assert np.array_equal(schema.people(table.drop(columns=lacking)), schema.people(table)[:, kept])


def test_a_key_that_is_counted_beside_the_subject_is_named():
    notices = TableProfile(with_secrets(few_patients(), 1.0), SchemaOptions()).schema.notices
    assert "'patient_id' recurs, so a value is also hidden" in " ".join(notices)


def test_only_one_persons_repeats_of_a_rare_number_are_surplus():
    numbers = np.array([7.0] * 10 + [8.0] * 10 + [9.0] * 6 + [np.nan] * 6)
    subjects = np.array([0] * 10 + [1] * 6 + [2, 3, 4, 5] + [6, 7] * 3 + [0] * 6)
    assert np.flatnonzero(surplus(numbers, subjects, 5)).tolist() == [4, 5, 6, 7, 8, 9]


def test_an_ordinary_amount_that_one_person_repeats_does_not_stand_out():
    table = with_secrets(few_patients(), 150.37)
    table.loc[:399:2, ["patient_id", "spend"]] = ["P77777", 150.37]
    spend = synthtab.Synthesizer(0).fit(table.drop(columns="region")).sample(5000).spend
    assert spend.between(149.37, 151.37).mean() < 0.03  # it is 1% of the other patients' rows


def test_one_subject_is_refused_whatever_the_minimum_count():
    table = with_secrets(few_patients(), 1.0).assign(patient_id="P1")
    with pytest.raises(synthtab.SynthtabError, match="same 'patient_id'"):
        synthtab.Synthesizer(0, subject="patient_id", min_count=1).fit(table)
