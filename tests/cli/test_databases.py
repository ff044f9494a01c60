"""The commands and the Python interface, on a tiny shop that is fitted once."""

import gzip
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import synthtab as library
from synthtab import DatabaseSynthesizer, Synthesizer, SynthtabError
from tests.commands import run_command

ROOT = Path(__file__).parents[2]
CUSTOMERS = 60
LINKS = [
    ("orders", "customer_id", "customers"),
    ("orders", "staff_id", "staff"),
    ("lines", "order_id", "orders"),
    ("lines", "product_id", "products"),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The shop, with its copy, model, holdout and report, and what `generate` said."""
    home = tmp_path_factory.mktemp("shop")
    simulator = ROOT / "examples/simulate_shop.py"
    subprocess.run([sys.executable, simulator, home / "shop", str(CUSTOMERS)], check=True)
    lines = home / "shop/lines.csv"
    lines.with_suffix(".csv.gz").write_bytes(gzip.compress(lines.read_bytes()))
    lines.unlink()
    (home / "shop/payments.csv").unlink()
    (home / "shop/keys.json").write_text("{}")
    (home / "shop/refunds.csv").write_text("refund_id;order_id;reason\n")
    line = "generate --database shop --model m --save-holdout held --seed 0"
    run_command(home, *line.split(), "--max-time", "0", "--target", "orders.channel")
    return home


@pytest.fixture
def run(synthtab, home):
    def at_home(line, *more):
        with chdir(home):
            return synthtab(line, *map(str, more))

    return at_home


def read(folder):
    files = (path for path in folder.iterdir() if ".csv" in path.suffixes)
    return {path.name.split(".")[0]: pd.read_csv(path) for path in files}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_sound(tables):
    for child, key, parent in LINKS:
        assert tables[parent][key].is_unique
        assert tables[child][key].dropna().isin(tables[parent][key]).all()
    totals = tables["lines"].groupby("order_id").amount.sum().round(2)
    assert totals.to_dict() == tables["orders"].set_index("order_id").total.to_dict()


def test_generate_writes_the_same_files_at_the_whole_size(home):
    real, copy = contents(home / "shop"), contents(home / "shop.synthetic")
    assert set(copy) == set(real) - {"keys.json"}
    for name in "products.csv", "categories.csv", "refunds.csv":
        assert copy[name] == real[name]
    assert_sound(tables := read(home / "shop.synthetic"))
    assert len(tables["customers"]) == CUSTOMERS > len(read(home / "held")["customers"]) > 0
    assert set(tables["customers"].email).isdisjoint(read(home / "shop")["customers"].email)
    assert (home / "shop.report.html").exists()


def test_generate_says_what_it_did(home):
    said = (home / "said").read_text("utf-8")
    for words in (
        "keys.json",
        "orders.customer_id -> customers",
        "'categories' and 'products' are copied",
        "in 7 tables, with seed 0",
        "identifier columns",
        "Training: ",
        "orders: total = sum(lines.amount)",
        "Privacy",
    ):
        assert words in said


def test_sample_gives_the_same_bytes_again(run, home, tmp_path):
    assert run("sample --model m --seed 0 --out", tmp_path / "again").status == 0
    assert contents(tmp_path / "again") == contents(home / "shop.synthetic")


def test_sample_writes_a_workbook_at_another_scale(run, tmp_path):
    assert run("sample --model m --scale 0.5 --out", tmp_path / "half.xlsx").status == 0
    assert_sound(sheets := pd.read_excel(tmp_path / "half.xlsx", None, engine="calamine"))
    assert (len(sheets["customers"]), len(sheets["products"])) == (CUSTOMERS / 2, 24)
    assert pd.api.types.is_datetime64_any_dtype(sheets["orders"].order_date)


def test_inspect_and_evaluate_need_no_torch(home, tmp_path):
    script = """if True:
        import sys
        from synthtab.cli import app
        for line in sys.argv[1:]:
            app(line.split(), standalone_mode=False)
        assert "torch" not in sys.modules
    """
    for folder in "shop", "shop.synthetic", "held":
        shutil.copytree(
            home / folder, tmp_path / folder, ignore=shutil.ignore_patterns("[lprs]*", "cat*")
        )
    inspect = "inspect --database shop --out s.toml"
    evaluate = "evaluate --real shop --synthetic shop.synthetic --holdout held --schema s.toml"
    command = [sys.executable, "-c", script, inspect, evaluate]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "customer_id -> customers.customer_id" in done.stdout
    assert "previous(order_date) <= order_date" in done.stdout
    assert "rows of the holdout. They were taken out" in done.stderr
    assert (tmp_path / "shop.report.html").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("generate", "Give --table FILE for one table, or --database"),
        ("generate --table shop", "--database"),
        ("generate --table shop/orders.csv --database shop", "contradict"),
        ("generate --table shop/orders.csv --scale 2", "give --rows"),
        ("generate --table shop/orders.csv --copy orders", "--copy is for related tables"),
        ("generate --database shop/orders.csv", "use --table"),
        ("generate --database shop --rows 5", "give --scale"),
        ("generate --database shop --scale 0", "above 0"),
        ("generate --database shop --where a>1", "--where works for one table"),
        ("generate --database shop --subject name", "--subject works for one table"),
        ("generate --database shop --copy product", "The nearest is 'products'"),
        ("generate --database shop --target total", "table.column"),
        ("generate --database shop --out shop", "would overwrite the input"),
        ("generate --database shop --model shop/orders.csv", "would overwrite the input"),
        ("generate --database shop --out held --save-holdout held", "would overwrite the --out"),
        ("generate --database shop --out copy.csv", "needs a folder"),
        ("generate --database shop --out no/such", "there is no folder no"),
        ("fit --database shop --model other --resume", "saves no checkpoint"),
        ("sample --model m --out copy --rows 5", "give --scale"),
        ("sample --model m --out copy.xlsx --scale 1e6", "Excel holds at most"),
        ("impute --model m --table shop/orders.csv --out o.csv", "model of a database"),
        ("score --model m --table shop/orders.csv --out o.csv", "model of a database"),
        ("evaluate --real shop --synthetic shop/orders.csv", "a folder of tables"),
    ],
)
def test_mistakes_are_refused_before_training(run, home, line, words):
    before = set(home.rglob("*"))
    done = run(line)
    assert done.status == 2
    assert words in done.err
    assert "Training" not in done.err
    assert set(home.rglob("*")) == before


def test_torchrun_is_refused(run, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "0")
    for line in "fit --database shop --model other", "sample --model m --out copy":
        assert "without torchrun" in run(line).err


def test_python_keeps_dtypes_and_saves_its_model(home, tmp_path):
    shop = read(home / "shop")
    real = {
        "orders": shop["orders"].astype({"order_date": "datetime64[s]", "channel": "category"}),
        "customers": shop["customers"].convert_dtypes().set_index("customer_id"),
    }
    model = DatabaseSynthesizer(0, max_time=0).fit(real)
    model.save(tmp_path / "m")
    copy, again = model.sample(2), DatabaseSynthesizer.load(tmp_path / "m").sample(2)
    assert list(copy) == list(real)
    assert len(copy["customers"]) == 2 * CUSTOMERS
    for name, frame in copy.items():
        assert frame.dtypes.equals(real[name].dtypes)
        pd.testing.assert_frame_equal(frame, again[name])
    assert copy["orders"].customer_id.isin(copy["customers"].index).all()
    assert not model.sample(2)["orders"].equals(copy["orders"])
    assert model.ledger is None
    assert not library.evaluate(*({"customers": t["customers"]} for t in (real, copy))).passed


def test_python_names_the_wrong_kind(home):
    frame = pd.DataFrame({"a": [1]})
    for mistake, words in [
        (lambda: Synthesizer.load(home / "m"), "DatabaseSynthesizer.load"),
        (lambda: DatabaseSynthesizer.load(ROOT / "tests/saved/format-4.synthtab"), "one table"),
        (lambda: DatabaseSynthesizer().fit(frame), "dict of DataFrames"),
        (lambda: DatabaseSynthesizer().fit({1: frame}), "is no text"),
        (lambda: DatabaseSynthesizer().sample(), "Call fit"),
        (lambda: DatabaseSynthesizer.load(home / "m").sample("2"), "above 0"),
        (lambda: library.evaluate({"a": frame}, frame), "dict of DataFrames"),
        (lambda: library.evaluate({"a": frame}, {"a": frame}, subject="a"), "for one table"),
    ]:
        with pytest.raises(SynthtabError, match=words):
            mistake()
