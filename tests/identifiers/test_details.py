"""Personal details and secrets among labels are neither stored nor written."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.records import to_json
from synthtab.identifiers.detection.details import DETAILS, holds_details
from synthtab.schema import Overrides, infer_schema
from synthtab.schema.inference.public import PublicSchema
from synthtab.schema.values import RarityThreshold
from tests.identifiers.samples import ROWS, drawn, invent, kind_of, listed, people, schema_of

STATES = ["Open", "Closed", "In Progress", "On Hold"]
CONTACTS = [
    *("jo@corp.com", "(415) 555-2671", "415.555.2671", "+44 20 7946 0958", "030 12345678"),
    *("06 12 34 56 78", "call 555-2671", "078-05-1120", "AB 12 34 56 C", "4155552671"),
    *("4111 1111 1111 1111", "DE89370400440532013000", "42 Elm Street", "Sarah Connor"),
    "4111111111111111",
]
PERSONAL = [
    *CONTACTS,
    *("Escalated to Sarah Connor", "Waiting on Dr. Miller", "Assigned to Priya", "Connor, Sarah"),
    *("Ask Mark Zyxwoski", "SEEN BY JOHN MILLER", "sent to maria garcia", "Bei Jürgen Müller"),
    *("Sarah J. O'Connor left", "John White", "sarah.connor", "Передано Иван Петров"),
    *('{"by":"Sarah Connor"}', '{"owner": "Xolani Qwabe"}', '{"user":"jdoe42"}'),
    *('{"token":"9f86d081884c7d65"}', '{"apiKey": "abcdefg"}', "password=hunter2", "PIN 4821"),
    *("sk_live_4eC39HqLyjWDarjtT1", "AKIAIOSFODNN7EXAMPLE", "eyJhbGciOiJIUzI1NiJ9.e30.abc"),
    *("5f4dcc3b5aa765d61d8327deb882cf99", "$2b$12$abcdefghijk", "postgres://app:s3cret@db/x"),
    *("Kennwort: Sommer24", "Xq7Lp2Vz9Rt4Bn6Mk1Wd", "password: letmein", "Refund for J. Smith"),
    *("Smith, J.", "@jsmith to fix", "Left message for Jennifer", '{"dob":"1980-02-03"}'),
]
HARMLESS = [
    *("Will Call", "Early Bird", "Grace Period", "Line Cook", "Art Director", "Rose Gold"),
    *("Bill Paid", "Shipped to Santa Monica", "Escalated to Legal", "Waiting on Customer"),
    *("Password reset", "Token expired", "Due 2024-03-15", "100000-250000", "2019-2020"),
    *("Approved by Manager", '{"plan":"basic","trial":true}', '{"password": false}'),
    *("InternationalBusinessMachines", "09:00 - 17:30", "Error 404", "Max Speed", "Price: 12.50"),
    *("Sales Manager", "Marine Engineer", "Mobile App", "Per Diem", "Call Back", "Self Pay"),
    *("Contact Sales", "Waiting for parts", "Windows 10.0.19045", "Password: expired", "@home"),
    *("A. Excellent", "U.S. Mail", "E. coli", "Nurse Practitioner", "Doctor Visit"),
]


def labels_of(table, name, **options):
    schema = infer_schema(table, **options)
    return schema, set(schema.parse(table)[name].labels.categories)


@pytest.mark.parametrize("label", PERSONAL)
def test_one_personal_label_is_redacted_and_the_others_are_learned(label):
    table = pd.DataFrame({"status": [*STATES, label] * 12}, dtype="category")
    schema, labels = labels_of(table, "status")
    assert labels == {*STATES, "redacted"}
    assert json.dumps(label)[1:-1] not in json.dumps(to_json(schema))
    (notice,) = schema.notices
    assert notice.startswith("Column 'status': some cells seem to hold")


@pytest.mark.parametrize("label", HARMLESS)
def test_a_harmless_label_stays(label):
    table = pd.DataFrame({"status": [*STATES, label] * 12})
    assert labels_of(table, "status")[1] == {*STATES, label}


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("city", "Santa Monica;Beverly Hills;Ann Arbor;Boston;Denver"),
        ("brand", "Ralph Lauren;Nike;Adidas;Dr. Martens;Puma"),
        ("product", "John Deere mower;Chair by Herman Miller;Desk;Lamp"),
        ("pickup", "Murray Hill;Astoria;SoHo;Flatiron;Tribeca;Harlem;Inwood;Dumbo;Corona;Bushwick"),
    ],
)
def test_places_and_brands_may_bear_peoples_names(header, labels):
    assert labels_of(pd.DataFrame({header: listed(labels)}), header)[1] == set(labels.split(";"))


@pytest.mark.parametrize("typed", CONTACTS)
@pytest.mark.parametrize("kind", ["integer", "date"])
def test_a_detail_among_numbers_or_dates_is_a_blank(kind, typed):
    cells = drawn(lambda f: f.random_int(18, 80) if kind == "integer" else f.date())
    table = pd.DataFrame({"answer": [typed] * 8 + cells[8:]})
    schema, labels = labels_of(table, "answer")
    assert (schema.columns[0].kind, labels) == (kind, set())
    assert np.flatnonzero(schema.parse(table)["answer"].blank).tolist() == list(range(8))
    assert typed not in json.dumps(to_json(schema))


def test_a_telephone_number_in_a_column_of_integers_is_written_as_a_blank():
    table = pd.DataFrame({"age": [4155552671] * 6 + list(range(20, 74))})
    schema = infer_schema(table)
    written = schema.writer(60, np.random.default_rng(0)).render(schema.parse(table), 60).age
    assert written[:6].isna().all()
    assert written[6:].tolist() == list(range(20, 74))


def test_giving_a_users_own_table_its_types_loses_no_detail():
    table = pd.DataFrame({"age": ["jo@corp.com"] * 6 + list(map(str, range(20, 74)))})
    assert infer_schema(table).typed(table).equals(table)


@pytest.mark.parametrize("stray", ["999999999", "2147483647", "1000000+", "<5", "0000-00-00"])
def test_a_code_among_numbers_stays(stray):
    assert not schema_of({"limit": [stray] * 6 + list(map(str, range(54)))}).columns[0].redacts


def test_only_an_explicit_word_keeps_the_labels():
    table = pd.DataFrame({"status": [*STATES, "Sarah Connor"] * 12})
    for settings, kept in ({"kind": "category"}, False), ({"identifier": False}, True):
        labels = labels_of(table, "status", overrides=Overrides({"status": settings}))[1]
        assert ("Sarah Connor" in labels) == kept


def test_a_private_fit_reads_the_labels_redacted_too():
    table = pd.DataFrame({"status": [*STATES, "jo@corp.com"] * 12})
    public = PublicSchema(
        table, infer_schema(table), Overrides(), RarityThreshold(np.arange(60), 5)
    )
    assert set(public.rows()["status"].labels.categories) == {*STATES, "redacted"}


def test_a_column_of_little_else_becomes_filler():
    assert kind_of("meta", listed('{"by":"Sarah Connor"};{"by":"John Miller"}')) == "text"


@pytest.mark.parametrize(
    "header",
    ["password", "user_pwd", "Passwort", "Contraseña", "Mot de passe", "Пароль", "密码", "apiKey"],
)
def test_nothing_of_a_password_is_kept(header):
    schema = schema_of({header: listed(";".join(f"Summer202{n}!" for n in range(6)))})
    assert not invent(schema.identifiers)[header].str.contains("Summer").any()
    assert any("holds secrets" in notice for notice in schema.notices)


@pytest.mark.parametrize(
    ("header", "values", "kind"),
    [
        ("PIN", "1234;4821;9157", "key"),
        ("cvv", "123;482;915", "key"),
        ("security_answer", "Fluffy;Rex;Springfield", "key"),
        ("pin code", "110001;400050;560034", None),
        ("has_password", "yes;no", None),
        ("password", "yes;no", None),
        ("password_length", "8;12;16", None),
        ("pass", "pass;fail;retake", None),
        ("token", "the;cat;sat", None),
        ("salt", "120;340;560", None),
    ],
)
def test_a_header_and_its_values_together_tell_a_secret(header, values, kind):
    assert kind_of(header, listed(values)) == kind


@given(st.text())
def test_any_text_can_be_searched_and_an_address_is_found_in_it(text):
    holds_details(text, DETAILS)
    assert holds_details(f"{text} jo@corp.com {text}", DETAILS)


@pytest.mark.parametrize("holders", [1, 8])
@pytest.mark.parametrize("name", ["Nil", "Nan", "Na", "Null", "NIL"])
def test_a_name_is_no_missing_marker(name, holders):
    names = pd.Series([name] * holders + people(ROWS)["first"].tolist()[holders:])
    table = pd.DataFrame({"first_name": names.str.upper() if name.isupper() else names})
    schema = infer_schema(table)
    assert schema.columns[0].blank == ""
    assert schema.identifiers["first_name"].repeats.blanks == {}
    assert schema.texts(table)["first_name"][0] == name


@pytest.mark.parametrize("column", ["email", "first", "number"])
@pytest.mark.parametrize(("holders", "blank"), [(2, ""), (8, "NULL")])
def test_a_missing_marker_is_stored_only_if_it_is_common(column, holders, blank):
    cells = ["NULL"] * holders + people(ROWS)[column].tolist()[holders:]
    header = "amount" if column == "number" else column
    assert schema_of({header: cells}).columns[0].blank == blank


@pytest.mark.parametrize(("common", "outcome"), [(0, "come out empty"), (20, "hold one label")])
def test_a_declared_column_of_rare_labels_is_announced_with_the_way_out(common, outcome):
    table = pd.DataFrame({"code": ["AB-1"] * common + people(ROWS).code.tolist()[common:]})
    overrides = Overrides({"code": {"identifier": False}})
    (notice,) = infer_schema(table, overrides).notices
    assert all(words in notice for words in ("'code'", outcome, "--min-count", "drop = true"))
    assert not infer_schema(table, overrides, min_count=1).notices
