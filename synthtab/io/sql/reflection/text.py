"""Finding the clauses of a statement, without being misled by what is quoted or in brackets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from synthtab.io.definition import Engine

NAME = r'(?:"_*"|[\w$\x80-\U0010ffff]+)'
GROUP = r"\(_*\)"

_STRING, _QUOTED_NAME = r"'(?:[^']|'')*'", r'"(?:[^"]|"")*"|`(?:[^`]|``)*`'
_QUOTED: dict[Engine, str] = {
    "sqlite": rf"{_STRING}|{_QUOTED_NAME}|\[[^\]]*\]",
    "mysql": rf"'(?:[^'\\]|''|\\[\s\S])*'|{_QUOTED_NAME}",
    "postgresql": f"{_STRING}|{_QUOTED_NAME}",
    "duckdb": f"{_STRING}|{_QUOTED_NAME}",
}
_GAP = r"(?:[ \t\r\n\f]|--[^\n]*|/\*[\s\S]*?(?:\*/|\Z))+"
_ESCAPES = {"0": "\0", "n": "\n", "r": "\r", "Z": "\x1a"}


@dataclass(frozen=True)
class Sql:
    """Part of a statement that an engine's own catalog gave."""

    text: str
    engine: Engine

    def __bool__(self) -> bool:
        return bool(self.text)

    def tidied(self) -> "Sql":
        """With one space for each comment and each run of spaces."""
        text = re.sub(f"({_QUOTED[self.engine]})|{_GAP}", lambda m: m[1] or " ", self.text)
        return Sql(text.strip(), self.engine)

    def find_all(self, pattern: str) -> Iterator[list["Sql"]]:
        """The groups of each match. The pattern sees `"__"` for any quote, and `(__)`."""
        for match in re.finditer(pattern, self._outline, re.IGNORECASE):
            spans = map(match.span, range(1, match.re.groups + 1))
            yield [Sql(self.text[start:end].strip(), self.engine) for start, end in spans]

    def find(self, pattern: str) -> "Sql":
        """The first group of the first match, or else nothing."""
        return next(self.find_all(pattern), [Sql("", self.engine)])[0]

    def has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._outline, re.IGNORECASE))

    @property
    def bare(self) -> "Sql":
        """Without the brackets around it."""
        inner = Sql(self.text[1:-1].strip(), self.engine)
        return inner.bare if self.has(f"^{GROUP}$") else self

    @property
    def items(self) -> list["Sql"]:
        """Of a list in brackets."""
        return [item for (item,) in Sql(self.text[1:-1], self.engine).find_all("([^,]+)") if item]

    @property
    def name(self) -> str:
        """Or a string's value."""
        if not self.has('^"_*"$'):
            return self.text
        mark, inner = self.text[0], self.text[1:-1]
        if mark == "'" and self.engine == "mysql":
            return re.sub(r"\\(.)|'(')", lambda m: m[2] or _ESCAPES.get(m[1], m[1]), inner)
        return inner if mark == "[" else inner.replace(mark * 2, mark)

    @property
    def words(self) -> list["Sql"]:
        """At any depth. A function's name ends in its bracket, and the last word is empty."""
        pieces = re.findall(rf"{_QUOTED[self.engine]}|[\w$]+\(?|[\s\S]|\Z", self.text)
        return [Sql(piece, self.engine) for piece in pieces]

    def named(self, columns: Sequence[str]) -> list[str]:
        """The columns that an expression names."""
        names = [word.name for word in self.words if not word.text.startswith("'")]
        return [found for name in names if (found := matching(name, columns)) in columns]

    @cached_property
    def _outline(self) -> str:
        flat = re.sub(_QUOTED[self.engine], lambda m: f'"{"_" * (len(m[0]) - 2)}"', self.text)
        depth, pieces = 0, []
        for piece in re.split("([()])", flat):
            depth -= piece == ")"
            pieces.append("_" * len(piece) if depth else piece)
            depth += piece == "("
        return "".join(pieces)


def matching(name: str, names: Sequence[str]) -> str:
    """The name as it was declared, since a reference to it may be in another case."""
    return name if name in names else next((n for n in names if n.lower() == name.lower()), name)


def quoted(name: str, engine: Engine) -> str:
    """SQLite takes a name in double quotes for a string, if it names nothing."""
    mark = "`" if engine in ("mysql", "sqlite") else '"'
    return mark + name.replace(mark, mark * 2) + mark
