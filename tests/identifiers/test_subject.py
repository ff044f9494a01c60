import numpy as np
import pytest

from tests.identifiers.samples import ROWS, drawn, people, schema_of, visits, without_headers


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
    assert "history is not reproduced" in " ".join(schema.notices)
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
