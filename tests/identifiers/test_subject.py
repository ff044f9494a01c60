import numpy as np
import pandas as pd
import pytest

from tests.identifiers.samples import ROWS, drawn, fake, people, schema_of, visits, without_headers


def orders():
    customers = visits(60)
    return {
        "Row": [str(row) for row in range(1, 601)],
        "Customer ID": customers["code"],
        "Customer Name": customers["name"],
        "Sales Rep": visits(25, seed=1)["name"],
    }


def test_the_customer_is_the_subject_with_or_without_headers():
    schema = schema_of(orders())
    assert schema.subject == "Customer ID"
    assert "'Customer ID' is the subject" in " ".join(schema.notices)
    assert schema_of(without_headers(orders())).subject == "column_2"


def test_the_user_chooses_another_subject():
    assert schema_of(orders(), subject="Sales Rep").subject == "Sales Rep"


def test_a_name_is_the_subject_where_there_is_no_key():
    assert schema_of({"guest": visits(60)["name"]}).subject == "guest"


@pytest.mark.parametrize("anchor", ["name", "born"])
def test_a_plain_number_that_goes_with_one_person_is_their_key(anchor):
    schema = schema_of(without_headers(visits(60)[["number", anchor]]))
    assert schema.identifiers["column_1"].kind == "key"
    assert schema.subject == "column_1"


def test_a_number_that_follows_the_name_describes_the_person():
    assert list(schema_of(without_headers(visits(60)[["name", "number"]])).identifiers) == [
        "column_1"
    ]


def test_one_row_a_person_needs_no_subject():
    columns = {"employee": people(ROWS)["name"], "manager": visits(30, ROWS, seed=1)["name"]}
    assert schema_of(columns).subject is None


@pytest.mark.parametrize(("header", "count"), [("patient", 8), ("doctor", 30)])
def test_too_few_people_to_count_by_get_a_notice(header, count):
    schema = schema_of({header: visits(count)["name"]})
    assert schema.subject is None
    assert f"its {count} are too few to count by" in " ".join(schema.notices)


def test_a_label_that_is_one_subjects_own_is_replaced_however_often_it_recurs():
    customers = visits(30)
    nicknames = "tag " + customers["number"] + "x"
    schema = schema_of({"customer_id": customers["code"], "group": nicknames})
    assert "group" in schema.identifiers


def test_birth_dates_and_coordinates_are_flagged_and_modelled():
    days = np.datetime64("2024-01-01") + np.arange(ROWS)
    schema = schema_of(
        {
            "Geburtsdatum": people(ROWS)["born"],
            "column_2": people(ROWS)["born"],
            "column_3": days.astype(str),
            "lat": drawn(lambda f: f.latitude()),
            "long": drawn(lambda f: f.longitude()),
        }
    )
    assert not schema.identifiers
    flagged = [column.name for column in schema.columns if column.quasi]
    assert flagged == ["Geburtsdatum", "column_2", "lat", "long"]


def histories(header, make, fact="salary"):
    """60 people with 12 rows each. Each has one value of `make(faker)`, and one salary."""
    faker, rng = fake(), np.random.default_rng(0)
    values = list(dict.fromkeys(str(make(faker)) for _ in range(500)))[:60]
    return {
        header: np.repeat(values, 12),
        fact: np.repeat(rng.integers(30_000, 99_000, 60), 12),
        "hours": rng.integers(100, 200, 720),
    }


def subjects_of(columns):
    return schema_of(columns).subjects(pd.DataFrame(columns, dtype=str)).tolist()


EACH_PERSON = np.repeat(range(60), 12).tolist()
LONE_IDENTIFIERS = {
    "surname": lambda f: f.last_name(),
    "first_name": lambda f: f.first_name(),
    "address": lambda f: f.street_address(),
    "ip": lambda f: f.ipv4(),
    "created_by": lambda f: f.user_name(),
    "session_id": lambda f: f.uuid4(),
}


@pytest.mark.parametrize("header", LONE_IDENTIFIERS)
def test_an_identifier_that_another_column_goes_with_is_the_subject(header):
    assert subjects_of(histories(header, LONE_IDENTIFIERS[header])) == EACH_PERSON


def test_the_key_of_a_record_is_the_subject_if_its_rows_are_together():
    columns = histories("session_id", LONE_IDENTIFIERS["session_id"])
    del columns["salary"]
    assert subjects_of(columns) == EACH_PERSON


@pytest.mark.parametrize("header", [each for each in LONE_IDENTIFIERS if each != "session_id"])
def test_an_identifier_that_nothing_goes_with_gets_a_notice(header):
    columns = histories(header, LONE_IDENTIFIERS[header])
    del columns["salary"]
    schema = schema_of(columns | {"seldom": ["no"] * 700 + ["yes"] + ["no"] * 19})
    assert schema.subject is None
    (notice,) = schema.notices
    assert notice.startswith(f"{header!r} recurs")
    assert "--subject" in notice


def test_beside_a_subject_only_what_is_not_counted_gets_a_notice():
    recurring = [notice for notice in schema_of(orders()).notices if "--subject" in notice]
    assert [notice.split(" recurs")[0] for notice in recurring] == ["'Sales Rep'"]


def test_namesakes_are_not_one_subject():
    schema = schema_of(people(1000)[["first", "last", "sex"]])
    assert schema.subject is None
    assert not schema.notices


def test_people_who_share_a_manager_and_an_office_are_still_counted_one_by_one():
    managers = visits(30, ROWS, seed=1)
    columns = {"employee": people(ROWS)["name"], "manager": managers["name"]}
    schema = schema_of(columns | {"office": managers["born"].str[5:7]})
    assert schema.subject is None
    assert "'manager' recurs" in " ".join(schema.notices)


def test_a_row_with_no_subject_is_counted_by_its_next_identifier():
    rows = people(60).iloc[EACH_PERSON].reset_index(drop=True)
    rows.loc[:23, "code"] = ""  # two people have no key
    rows.loc[30:40, "code"] = "Guest"  # two more have theirs in some rows
    rows.loc[:5, "email"] = ""
    columns = {"customer_id": rows["code"], "email": rows["email"], "name": rows["name"]}
    assert schema_of(columns).subject == "customer_id"
    assert subjects_of(columns) == EACH_PERSON


def five_digits(faker):
    return faker.numerify("%####")


@pytest.mark.parametrize(
    ("header", "make", "fact"),
    [
        ("badge", five_digits, "salary"),
        ("locker", lambda f: f.numerify("%##"), "annual income"),
        ("tag", lambda f: f.bothify("?#").upper(), "salary"),
        ("column_1", five_digits, "column_2"),
    ],
)
def test_a_code_in_step_with_a_salary_is_a_persons_key(header, make, fact):
    schema = schema_of(histories(header, make, fact))
    assert list(schema.identifiers) == [header]
    assert schema.subject == header
    assert f"{header!r} is replaced with invented values, to be safe" in " ".join(schema.notices)


@pytest.mark.parametrize(
    ("header", "fact"),
    [
        ("zone", "income"),
        ("postcode", "salary"),
        ("product_code", "column_2"),
        ("code", "price"),
        ("column_1", "median income"),
    ],
)
def test_a_list_of_things_and_their_amounts_is_modelled(header, fact):
    assert not schema_of(histories(header, five_digits, fact)).identifiers


def test_a_pay_scale_and_repeated_rows_hold_no_key():
    columns = histories("point", five_digits)
    assert not schema_of({name: np.sort(columns[name]) for name in columns}).identifiers
    assert not schema_of({name: columns[name] for name in ("point", "salary")}).identifiers


def test_a_known_persons_amounts_are_not_keys():
    columns = histories("bonus", five_digits)
    columns = {"customer_id": people(60)["code"].to_numpy()[EACH_PERSON]} | columns
    assert list(schema_of(columns).identifiers) == ["customer_id"]
