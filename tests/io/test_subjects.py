"""Large tables that are sampled by whole subjects."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.io import Dialect, SubjectKey, read_table, write_table
from synthtab.io.subjects import FEWEST_SUBJECTS
from tests.io.test_large import outcome

WHO = SubjectKey(("who",), blanks=("guest",))
VISITS = pd.DataFrame({"n": range(2000), "who": np.random.default_rng(0).integers(400, size=2000)})


def lines(keys):
    return "n,who\n" + "".join(f"{n},{key}\n" for n, key in enumerate(keys))


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_every_format_keeps_the_same_whole_subjects_in_order(kind, tmp_path):
    for name in ("plain.csv", f"t.{kind}"):
        write_table([VISITS[:700], VISITS[700:]], tmp_path / name, Dialect())
    kept = set(read_table(tmp_path / "plain.csv", key=WHO, most_rows=500).frame["who"].astype(int))
    table = read_table(tmp_path / f"t.{kind}", key=WHO, most_cells=1000, chunk_bytes=3000)
    assert table.frame["n"].astype(int).tolist() == VISITS["n"][VISITS["who"].isin(kept)].tolist()
    assert 485 < len(table.frame) <= 500
    assert [f"whole histories of {len(kept)} subjects by 'who'" in n for n in table.notices] == [1]


@settings(max_examples=60)
@given(
    keys=st.lists(st.sampled_from([None, "", 1, 1.0, " 1", 2, 2.5, "a", "a ", True]), min_size=1),
    chunk_bytes=st.integers(1, 90),
    most_rows=st.integers(1, 9),
    most_text_bytes=st.sampled_from([3, 1000]),
)
def test_any_chunk_size_gives_the_same_subjects(
    keys, chunk_bytes, most_rows, most_text_bytes, saved
):
    rows = ({"n": n, "who": key} for n, key in enumerate(keys))
    path = saved("\n".join(map(json.dumps, rows)), "t.jsonl")
    limits = {"key": WHO, "most_rows": most_rows, "most_text_bytes": most_text_bytes}
    whole = outcome(path, **limits)
    assert outcome(path, **limits, chunk_bytes=chunk_bytes) == whole
    assert 1 <= len(whole[0]["n"]) <= most_rows


@pytest.mark.parametrize(
    "spelled",
    [
        lambda keys: keys.cast(pa.float64()),
        lambda keys: keys.cast(pa.string()).dictionary_encode(),
        lambda keys: pa.array(f" {key}{' ' * (n % 3)}" for n, key in enumerate(keys.to_pylist())),
    ],
    ids=["floats", "categories", "padded"],
)
def test_a_key_counts_by_its_stripped_text(spelled, tmp_path):
    keys, samples = pa.array(VISITS["who"]), []
    for cells in (keys, spelled(keys)):
        pq.write_table(pa.table({"n": VISITS["n"], "who": cells}), tmp_path / "t.parquet")
        samples.append(read_table(tmp_path / "t.parquet", key=WHO, most_rows=500).frame["n"])
    assert samples[0].equals(samples[1])


def test_a_series_is_kept_by_all_of_its_columns(saved):
    rows = (f"{s},{d},{week}\n" for week in range(5) for s in range(40) for d in range(40))
    path, key = saved("store,dept,week\n" + "".join(rows)), SubjectKey(("store", "dept"))
    series = read_table(path, key=key, most_rows=2000).frame.value_counts(["store", "dept"])
    assert (len(series), set(series), series.index.levshape) == (400, {5}, (40, 40))
    assert sum(pair[::-1] in series for pair in series.index) < 150


@pytest.mark.parametrize("blank", ["", " ", "guest"])
def test_a_row_with_a_blank_key_goes_by_its_number(blank, saved):
    path = saved(lines([blank] * 900))
    assert outcome(path, key=WHO, most_rows=90) == outcome(path, most_rows=90)
    path = saved(lines(n % 300 if n % 2 else blank for n in range(1800)))
    kept = read_table(path, key=WHO, most_rows=600).frame["who"].value_counts()
    assert 250 < kept.pop(blank) < 350
    assert set(kept) == {6}


def test_a_file_without_the_key_is_sampled_by_rows(saved):
    path = saved(lines(range(900)))
    assert outcome(path, key=SubjectKey(("id",)), most_rows=90) == outcome(path, most_rows=90)


def test_a_table_within_the_limits_is_whole_however_few_its_subjects(saved):
    path = saved(lines("ab" * 450))
    assert outcome(path, key=WHO, most_rows=900) == outcome(path)


@pytest.mark.parametrize("subjects", ["a", "abc"])
def test_a_few_long_histories_share_the_room_and_lose_their_ends(subjects, saved):
    path = saved(lines(key for key in subjects for _ in range(1000)))
    table = read_table(path, key=WHO, most_rows=300, chunk_bytes=500)
    firsts = [1000 * i + n for i in range(len(subjects)) for n in range(300 // len(subjects))]
    assert table.frame["n"].astype(int).tolist() == firsts
    assert f"For {len(subjects)} of these there was room for only the first" in table.notices[0]


@pytest.mark.parametrize("limit", [{"most_rows": 500}, {"most_text_bytes": 3000}])
def test_long_histories_leave_room_for_other_subjects(limit, saved):
    table = read_table(saved(lines(n % 40 for n in range(24_000))), key=WHO, **limit)
    assert table.frame["who"].nunique() >= FEWEST_SUBJECTS
    assert "cut short" in table.notices[0]
