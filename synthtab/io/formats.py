"""Which format a file's name stands for."""

from pathlib import Path
from typing import Literal

from synthtab.core.errors import SynthtabError
from synthtab.io.compression import COMPRESSIONS

FileFormat = Literal["delimited", "jsonl", "parquet", "excel"]

_FORMATS: dict[str, FileFormat] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".xlsx": "excel",
}
_WAYS_OUT = {
    **dict.fromkeys((".xls", ".xlsm", ".xlsb", ".ods", ".numbers"), "Save a workbook as .xlsx."),
    ".json": "JSON needs one object on each line, in a file named .jsonl.",
}
IMPLIED_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}


def split_name(path: str | Path) -> tuple[str, str]:
    """A file's stem and its whole extension: `("customers", ".csv.gz")`."""
    path = Path(path)
    inner = Path(path.stem)
    if path.suffix.lower() in COMPRESSIONS and inner.suffix:
        return inner.stem, inner.suffix + path.suffix
    return path.stem, path.suffix


def table_extension(path: Path) -> str:
    """The extension without its compression. A bare `.zip` or `.gz` is taken to hold a CSV."""
    if path.suffix.lower() in COMPRESSIONS:
        return Path(path.stem).suffix.lower() or ".csv"
    return path.suffix.lower()


def is_table_file(path: Path) -> bool:
    return table_extension(path) in _FORMATS


def is_workbook(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower()) == "excel"


def format_of(path: Path) -> FileFormat:
    extension = table_extension(path)
    if extension not in _FORMATS:
        cause = f"{extension} is not a known format" if extension else "its name has no extension"
        way_out = _WAYS_OUT.get(extension, "Use .csv, .tsv, .parquet, .xlsx or .jsonl.")
        raise SynthtabError(f"{cause}. {way_out}")
    if _FORMATS[extension] in ("parquet", "excel") and path.suffix.lower() in COMPRESSIONS:
        raise SynthtabError(
            f"{extension} files are compressed already. Use one without {path.suffix}."
        )
    return _FORMATS[extension]
