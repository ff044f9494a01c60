"""SQL as text. What a definition holds is parsed and written anew, and never pasted."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import cast

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from synthtab.io.definition import Engine

Node = exp.Expression

_DIALECTS = {"postgresql": "postgres"}
_INDEX = "CREATE INDEX i ON t ({})"
_PARTITION = "CREATE TABLE a PARTITION OF b {}"


class UnreadableError(Exception):
    """The text is not one expression, or the engine has no words for it."""


def quoted(name: str, engine: Engine) -> str:
    mark = "`" if engine == "mysql" else '"'
    return mark + name.replace(mark, mark * 2) + mark


def qualified(schema: str | None, name: str, engine: Engine) -> str:
    return ".".join(quoted(part, engine) for part in (schema, name) if part)


def literal(text: str, engine: Engine) -> str:
    """For DDL, in which no engine binds values."""
    return written(exp.Literal.string(text), engine)


def parsed(text: str, engine: Engine) -> Node:
    tree = _statement(f"SELECT ({text}\n)", engine)
    if not (isinstance(tree, exp.Select) and len(list(tree.iter_expressions())) == 1):
        raise UnreadableError
    if not isinstance(whole := tree.expressions[0], exp.Paren):
        raise UnreadableError
    return _alone(cast(Node, whole.unnest()))


def partition_key(text: str) -> str:
    if not (found := re.fullmatch(r"(RANGE|LIST|HASH) *\((.+)\)", text, re.I | re.S)):
        raise UnreadableError
    parameters = _statement(_INDEX.format(found[2]), "postgresql").find(exp.IndexParameters)
    parts = parameters.args.get("columns") or () if parameters else ()
    return f"{found[1]} ({', '.join(written(_alone(part), 'postgresql') for part in parts)})"


def partition_bounds(text: str) -> str:
    found = _statement(_PARTITION.format(text), "postgresql").find(exp.PartitionedOfProperty)
    if not found:
        raise UnreadableError
    is_default = not isinstance(found.expression, exp.PartitionBoundSpec)
    return (
        "DEFAULT" if is_default else f"FOR VALUES {written(_alone(found.expression), 'postgresql')}"
    )


def parsed_type(text: str, engine: Engine) -> str:
    with _reading():
        return written(sqlglot.parse_one(text, read=_dialect(engine), into=exp.DataType), engine)


def written(tree: Node, engine: Engine) -> str:
    """sqlglot writes some strings that it has read as bare words, so the text is read once more."""
    if engine == "mysql":
        tree = tree.transform(_regexp_operator)
    with _reading():
        text = tree.sql(_dialect(engine), comments=False, unsupported_level=ErrorLevel.RAISE)
        depth = 0
        for token in sqlglot.tokenize(text, read=_dialect(engine)):
            kind = token.token_type.name
            depth += (kind == "L_PAREN") - (kind == "R_PAREN")
            if depth < 0 or kind == "SEMICOLON" or token.comments:
                raise UnreadableError
    return text


def with_columns(tree: Node, names: Mapping[str, str], engine: Engine) -> Node:
    """Each column is quoted, under its new name. One that has none makes the tree unreadable."""
    folded = {old.casefold(): new for old, new in names.items()}

    def rename(node: Node) -> Node:
        if not isinstance(node, exp.Column):
            return node
        if (name := names.get(node.name, folded.get(node.name.casefold()))) is not None:
            return exp.column(name, quoted=True)
        if engine == "sqlite" and node.this.args.get("quoted"):  # which takes it for a string
            return exp.Literal.string(node.name)
        raise UnreadableError

    return tree.transform(rename)


def columns_in(tree: Node) -> set[str]:
    return {column.name for column in tree.find_all(exp.Column)}


def _regexp_operator(node: Node) -> Node:
    """MariaDB has no REGEXP_LIKE."""
    if not isinstance(node, exp.RegexpLike) or node.args.get("flag"):
        return node
    sides = (written(side, "mysql") for side in (node.this, node.expression))
    return exp.paren(exp.var(" REGEXP ".join(sides)))


def _statement(text: str, engine: Engine) -> Node:
    with _reading():
        first, *others = sqlglot.parse(text, read=_dialect(engine))
    if others or not isinstance(first, Node):
        raise UnreadableError
    return first


def _alone(tree: Node) -> Node:
    if tree.find(exp.Query, exp.Command, exp.Placeholder, exp.Parameter, exp.Alias):
        raise UnreadableError
    return tree.copy()


def _dialect(engine: Engine) -> str:
    return _DIALECTS.get(engine, engine)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (SqlglotError, RecursionError):
        raise UnreadableError from None
