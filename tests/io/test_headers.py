from itertools import product

import pytest

from synthtab.io import read_table

BODY = "".join(f"P{n}x,{20 + n},{n}.5\n" for n in range(12))
COLUMN = "".join(f"{20 + n}\n" for n in range(12))


@pytest.mark.parametrize(
    "content",
    [
        "39,Private,77516\n50,State,83311\n38,Private,215646\n",
        "1.5,2.5\n3.5,4.5\n",
        "?,Ann,12\n4,Bob,15\n5,Cy,11\n",
        "n/a,Ann,12\n4,Bob,15\n5,Cy,11\n",
        "Ann Lee,ann@example.com\nBob Ray,bob@example.com\n",
        "Ann,red\nBob,red\nCy,blue\n",
        "7590-VHVEG,Ann\n5575-GNVDE,Bob\n",
        "2024-01-05,Ann\n2024-02-11,Bob\n",
        "Ann,1987\nBob,1990\n",
        "Ann,rare,31\n" + "Bob,usual,40\nCy,usual,41\n" * 5,
        "Ann,,,\nBob,1,2,3\nCy,4,5,6\nAnn,7,8,9\n",
        "17\n4\n",
    ],
)
def test_a_first_row_of_data_never_becomes_the_names(content, saved, copied):
    path = saved(content)
    table = read_table(path)
    assert len(table.frame) == content.count("\n")
    assert table.frame.columns[0] == "column_1"
    assert table.dialect.written_names == ()
    assert "--header" in table.notices[0]
    assert copied(path).read_text() == content


@pytest.mark.parametrize(
    "content",
    [
        "country,2019,2020\nPeru,1500,1700\nChad,3100,2900\n",
        "country,2020\nPeru,1.5\nChad,31.2\n",
        "shop,2024-01-01,2024-02-01\nNorth,15,17\nSouth,31,29\n",
        "0,1,2\n5,3,8\n4,4,1\n",
        "age,1,5,7\n30,2,4,4\n41,3,3,9\n",
        "q1,q2\na1,b2\nb1,b2\na1,b2\n",
        ",score\n0,5\n1,7\n",
        "id,\n1,5\n2,7\n",
        "a,a,,a_2,column_3\n1,2,3,4,5\n",
        "Male,group\nMale,x\n,y\nMale,x\nMale,y\n,y\n",
    ],
)
def test_odd_names_are_a_header_and_are_written_back(content, saved, copied):
    path = saved(content)
    frame = read_table(path).frame
    assert len(frame) == content.count("\n") - 1
    assert frame.columns.is_unique
    assert all(frame.columns)
    assert copied(path).read_text() == content


def test_made_up_names_leave_the_real_ones_alone(saved):
    table = read_table(saved("a,a,,a_2\n1,2,3,4\n"))
    assert list(table.frame) == ["a", "a_3", "column_3", "a_2"]
    assert "'a_3', 'column_3'" in table.notices[0]


def test_an_unclear_first_row_is_reported_and_the_option_decides(saved):
    path = saved("Ann,Lee\nBob,Ray\nCy,Fox\n")
    assert "--no-header" in read_table(path).notices[0]
    assert read_table(path, header=True).notices == ()
    assert read_table(path, header=False).frame["column_1"].tolist() == ["Ann", "Bob", "Cy"]
    assert list(read_table(saved("7,3\n4,5\n"), header=True).frame) == ["7", "3"]


@pytest.mark.parametrize(
    "top",
    [
        "Account:,12345,\nOwner:,Ann Lee,\n\nid,age,kg\n",
        "Report,May,2024\n\nid,age,kg\n",
        "# Exported by Ann, ward 4, May\n# Units: metric\nid,age,kg\n",
        ",Measures,\nid,age,kg\n",
        "id,age,kg\n,years,kg\n",
        "id,age,kg\n\n",
    ],
)
def test_the_header_is_found_among_other_lines(top, saved):
    table = read_table(saved(top + BODY))
    assert list(table.frame) == ["id", "age", "kg"]
    assert len(table.frame) == 12
    assert table.notices[0].startswith("Skipped")


@pytest.mark.parametrize(
    "content",
    [
        "id,age,kg\nP99x,refused,\n" + BODY,
        "id,age,kg\nP99x,#DIV/0!,#VALUE!\n" + BODY,
        "age\nrefused\n" + COLUMN,
    ],
)
def test_a_stray_word_in_the_first_row_of_data_is_kept(content, saved):
    assert len(read_table(saved(content)).frame) == 13


@pytest.mark.parametrize("top", ["Patients\n\n", "# Ward: 4\n# Day: 2\n", "sep=,\n"])
def test_the_header_of_a_single_column_is_found(top, saved):
    frame = read_table(saved(top + "age\n" + COLUMN)).frame
    assert frame.to_dict("list") == {"age": COLUMN.split()}


def test_the_header_option_keeps_a_row_that_looks_like_units(saved):
    assert len(read_table(saved("id,age,kg\n,years,kg\n" + BODY), header=True).frame) == 13


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize("title", ["Patients\n", "Patients,,\n,,\n"])
def test_a_title_above_rows_without_a_header_is_skipped(title, header, saved):
    table = read_table(saved(title + BODY), header=header)
    assert table.frame.shape == (12, 3)
    assert not table.dialect.header


NAMES = product(["Ann", "Bob", "Cy", "Di", "Ed", "Flo"], ["Lee", "Ray", "Fox", "Moss", "Hart"])
COLUMNS = {
    "name": [" ".join(name) for name in NAMES],
    "surname": [f"Mc{letter}ell" for letter in "abcdefghijklmnopqrstuvwxyzåäöø"],
    "label": ["flu", "cold", "asthma"] * 10,
    "age": [20 + n * 7 % 60 for n in range(30)],
    "kg": [50 + n * 11 % 49 for n in range(30)],
}


def below(first, columns):
    return [first, *map(list, zip(*map(COLUMNS.get, columns.split()), strict=True))]


@pytest.mark.parametrize(
    ("first", "columns"),
    [
        (["Quillon Vexmoor", "HIV"], "name label"),
        (["Quillon van der Vexmoor", "HIV", "gout"], "name label label"),
        (["Quillon Vexmoor", "HIV", "refused", 76], "name label age kg"),
        (["Quillon Vexmoor", "HIV", "ask nurse", 76], "name label age kg"),
        (["Quillon Vexmoor", "not known", "Declined"], "name age kg"),
        (["Vexmoor", "flu", "forty", 76], "surname label age kg"),
        (["forty", 76, 51], "age kg kg"),
    ],
)
def test_a_person_with_odd_values_is_not_taken_for_the_header(first, columns, sheet):
    table = read_table(sheet(below(first, columns)))
    assert (table.rows, table.dialect.header) == (31, False)
    assert "--header" in table.notices[0]
    assert "Vexmoor" not in repr(table.dialect) + repr(table.notices)


@pytest.mark.parametrize(
    ("first", "columns"),
    [
        (["Vexmoor", "HIV"], "surname label"),
        (["Quillon Vexmoor", "forty"], "name age"),
        (["Quillon Vexmoor", "Kansas City"], "name label"),
        (["Quillon Vexmoor", "forty", "heavy", 76], "name age kg kg"),
        (["forty", 76], "age kg"),
    ],
)
def test_a_first_row_that_may_be_a_person_is_reported(first, columns, sheet):
    (notice,) = read_table(sheet(below(first, columns))).notices
    assert "--header" in notice
    assert "--no-header" in notice


@pytest.mark.parametrize(
    ("first", "columns"),
    [
        (["name", "diagnosis"], "name label"),
        (["Full Name", "Illness"], "name label"),
        (["Surname", "Illness"], "surname label"),
        (["Account Manager", "Sales", "Returns"], "name age kg"),
        (["Lead Actor", "Genre", "Year"], "name label age"),
        (["Director", "Writer", "Minutes"], "surname surname kg"),
        (["Kunde", "Krankheit"], "name label"),
        (["dose", 25, 50, 75], "age age kg kg"),
        (["Name", "Age", 2024], "name age kg"),
    ],
)
def test_an_ordinary_header_gets_no_notice(first, columns, sheet):
    table = read_table(sheet(below(first, columns)))
    assert (list(table.frame), table.notices) == (list(map(str, first)), ())
