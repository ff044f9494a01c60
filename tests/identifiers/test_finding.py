import numpy as np
import pandas as pd
import pytest

from synthtab.core.errors import SynthtabError
from synthtab.identifiers import IdentifierSearch
from synthtab.schema import Overrides, infer_schema
from tests.identifiers.samples import ROWS, drawn, fake, kind_of, listed, people, schema_of

TOLD_BY_VALUES = {
    "full name": ("name", lambda f: f.name()),
    "surname first": ("name", lambda f: f"{f.last_name()}, {f.first_name()}".upper()),
    "HL7 name": ("name", lambda f: f"{f.last_name()}^{f.first_name()}".upper()),
    "first name": ("first_name", lambda f: f.first_name()),
    "surname": ("last_name", lambda f: f.last_name()),
    "login": ("username", lambda f: f.user_name()),
    "handle": ("username", lambda f: f"@{f.word()}{f.random_int()}"),
    "e-mail": ("email", lambda f: f.free_email()),
    "phone": ("phone", lambda f: f.phone_number()),
    "street": ("address", lambda f: f.street_address()),
    "postal address": ("address", lambda f: f.address()),
    "card": ("card", lambda f: f.credit_card_number("visa16")),
    "masked card": ("card", lambda f: f.numerify("**** **** **** ####")),
    "IBAN": ("iban", lambda f: f.iban()),
    "SSN": ("national_id", lambda f: f.ssn()),
    "IPv4": ("ip", lambda f: f.ipv4()),
    "IPv6": ("ip", lambda f: f.ipv6()),
    "URL": ("url", lambda f: f.uri()),
    "UUID": ("key", lambda f: f.uuid4()),
    "MAC": ("key", lambda f: f.mac_address()),
    "patterned code": ("key", lambda f: f.bothify("??-#####").upper()),
    "token": ("key", lambda f: f"cus_{f.pystr(14, 14)}"),
    "point": ("key", lambda f: f"POINT ({f.longitude()} {f.latitude()})"),
    "paragraph": ("text", lambda f: f.paragraph(6)),
    "name in a text": ("text", lambda f: f"Transfer to {f.first_name()} {f.last_name()}"),
    "e-mail in JSON": ("text", lambda f: f'{{"to": "{f.email()}", "tries": 3}}'),
    "home folder": ("text", lambda f: f"/home/{f.user_name()}/{f.file_name()}"),
}
TOWNS = "Austin;Charlotte;Madison;Jackson;Lincoln;Dallas;Houston;Orlando;Eugene;Aurora;Tyler"
ORDINARY = {
    "hq": listed(TOWNS),
    "state": drawn(lambda f: f.state(), 40),
    "country": drawn(lambda f: f.country(), 40),
    "job": drawn(lambda f: f.job(), 40),
    "month": drawn(lambda f: f.month_name()),
    "zip": drawn(lambda f: f.zipcode(), 40),
    "icd10": drawn(lambda f: f.bothify("?##.#").upper(), 40),
    "dx1": drawn(lambda f: f.bothify("?###").upper(), 40),
    "admission_type_id": listed("1;2;3;4;5;6;7;8"),
    "amount": drawn(lambda f: f.numerify("%###.##")),
    "change": drawn(lambda f: f.numerify("+%######")),
    "loss": drawn(lambda f: f.numerify("(%######)")),
    "created": drawn(lambda f: f.numerify("16########")),
    "revenue per customer": drawn(lambda f: f.numerify("%####")),
    "household": listed("1;1;1;1;2;2;2;2;2;2;3;3;4;5;6;7;8;9;10;11"),
    "fiscal": drawn(lambda f: f"FY{f.random_int(1995, 2025)}", 40),
    "four bands": pd.cut(np.random.default_rng(0).normal(size=ROWS), 4).astype(str),
    "closed bands": drawn(lambda f: f"[{(n := f.random_int(0, 9))}.125, {n + 1}.125]"),
    "bracket": [f"{low}000-{low}999" for low in range(10, 40)] * 8,
    "wk": list(pd.period_range("2020", periods=30, freq="W").astype(str)) * 8,
    "qtr": list(pd.period_range("2020", periods=30, freq="Q").astype(str)) * 8,
    "term": [f"{half}-{year}" for half in ("H1", "H2") for year in range(2000, 2015)] * 8,
    "reading": drawn(lambda f: f"{f.random_int(95, 170)}/{f.random_int(55, 100)}", 40),
    "mobile": listed("yes;no"),
    "guardian": listed("mother;father;other"),
    "drive": listed("4 wheel drive;2 wheel drive"),
    "name": listed("Apple Pie;Caesar Salad;Club Sandwich;Tomato Soup;Cheese Burger"),
    "account_name": listed("Accounts Receivable;Office Supplies;Travel Expense;Payroll Tax"),
    "paid by": listed("Credit Card;Bank Transfer;Cash;Gift Card"),
}


@pytest.mark.parametrize("distinct", [None, 40], ids=["unique", "recurring"])
@pytest.mark.parametrize("case", TOLD_BY_VALUES)
def test_values_give_an_identifier_away_without_a_header(case, distinct):
    kind, make = TOLD_BY_VALUES[case]
    assert kind_of("column_1", drawn(make, distinct)) == kind


@pytest.mark.parametrize("locale", ["de_DE", "es_ES", "pl_PL", "ru_RU", "ja_JP", "zh_CN", "ar_AA"])
def test_foreign_names_are_found_without_a_header(locale):
    assert kind_of("column_1", drawn(lambda f: f.name(), 40, locale)) == "name"


@pytest.mark.parametrize(
    ("header", "locale", "part", "kind"),
    [
        ("Straße", "de_DE", "street_address", "address"),
        ("Indirizzo", "it_IT", "street_address", "address"),
        ("Cellulare", "it_IT", "phone_number", "phone"),
        ("PESEL", "pl_PL", "ssn", "national_id"),
        ("姓", "zh_CN", "last_name", "last_name"),
        ("手机号", "zh_CN", "phone_number", "phone"),
    ],
)
def test_foreign_headers_settle_doubtful_values(header, locale, part, kind):
    assert kind_of(header, drawn(lambda f: getattr(f, part)(), 40, locale)) == kind


@pytest.mark.parametrize(
    "header",
    ["id", "MRN", "SUBJID", "hadm_id", "to_account", "Personalnummer", "cod_cliente", "会員番号"],
)
def test_a_header_makes_a_key_of_plain_numbers(header):
    assert kind_of(header, drawn(lambda f: f.numerify("%####"), 40)) == "key"


@pytest.mark.parametrize("header", ["sku", "product_id", "loinc", "cost center"])
def test_codes_of_things_are_categories(header):
    assert kind_of(header, drawn(lambda f: f.numerify("AB-%####"), 40)) is None


@pytest.mark.parametrize("header", ORDINARY)
def test_ordinary_columns_are_modelled_with_or_without_their_header(header):
    assert kind_of(header, ORDINARY[header]) is None
    assert kind_of("column_1", ORDINARY[header]) is None


@pytest.mark.parametrize(
    ("header", "values", "kind"),
    [
        ("Division Name", ["General", "General Petite", "Lingerie"], None),
        ("Wing Name", ["Victoria", "Annex", "Maternity"], None),
        ("Captain Name", ["Victoria", "Henry", "Zyxander"], "first_name"),
        ("Nurse Name", ["Victoria", "Quorra", "Zyxander"], "first_name"),
        ("Name", ["Victoria", "Quorra", "Zyxander"], "first_name"),
    ],
)
def test_one_given_name_among_the_names_of_things_is_chance(header, values, kind):
    assert kind_of(header, values * 100) == kind


def test_names_outweigh_a_misleading_header():
    assert kind_of("Sales", drawn(lambda f: f.name(), 40)) == "name"


def test_a_single_doctor_is_still_a_name():
    assert kind_of("doctor", drawn(lambda f: f.name(), 1)) == "name"


def test_a_guess_and_filler_are_announced_and_a_certainty_is_not():
    columns = {
        "enc": drawn(lambda f: f.numerify("E%#######")),
        "notes": drawn(lambda f: f.paragraph()),
        "email": people(ROWS)["email"],
    }
    guess, filler = schema_of(columns).notices
    assert guess.startswith("'enc' is replaced with invented values, to be safe")
    assert filler.startswith("'notes' is replaced with filler")


def test_labels_that_nobody_shares_are_replaced():
    faker = fake()
    assert kind_of("product", [faker.unique.catch_phrase() for _ in range(ROWS)]) == "text"


def test_a_declaration_overrides_either_way():
    texts = {"name": people(ROWS)["name"], "sex": people(ROWS)["sex"]}
    declared = {"name": None, "sex": "key"}
    found = IdentifierSearch(texts, {}, declared=declared, subject=None, min_count=5)
    assert found.kinds == {"sex": "key"}


def test_a_mistyped_kind_or_subject_names_the_nearest():
    with pytest.raises(SynthtabError, match="nearest is 'email'"):
        Overrides({"name": {"kind": "emial"}})
    with pytest.raises(SynthtabError, match="'name'"):
        infer_schema(people(ROWS), subject="nmae")
