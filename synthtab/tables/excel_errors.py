"""The cells of a sheet that hold no value. Calamine gives them as empty, so the XML is searched."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from synthtab.tables.layout import count

_ERROR = re.compile(rb"""<(?:\w+:)?c( [^>]*?\bt=["']e["'][^>]*)>""")
_NO_RESULT = re.compile(  # a formula whose result is empty text has the type "str"
    rb"""<c((?![^>]*"str") [^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
_KINDS = {
    _ERROR: "with an error such as #DIV/0! or #N/A as blank{}.",
    _NO_RESULT: "with a formula but no saved result as blank{}. Save the workbook in Excel first.",
}


def report_errors(path: Path, sheet: str) -> tuple[str, ...]:
    xml, notices = _sheet_xml(path, sheet), []
    for pattern, words in _KINDS.items():
        if cells := pattern.findall(xml):
            place = re.search(rb"\br=.([A-Z]+\d+)", cells[0])
            first = f", starting at {place[1].decode()}" if place else ""
            notices.append(f"Read {count(len(cells), 'cell')} {words.format(first)}")
    return tuple(notices)


def _sheet_xml(path: Path, sheet: str) -> bytes:
    """Nothing for a workbook of another format that was merely named .xlsx."""
    try:
        with zipfile.ZipFile(path) as book:
            sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            entry = {each.get("name"): each for each in sheets}[sheet]
            link = next(value for key, value in entry.items() if key.endswith("}id"))
            links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
            part = {each.get("Id"): each.attrib["Target"] for each in links}[link]
            return book.read(part[1:] if part.startswith("/") else f"xl/{part}")
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return b""
