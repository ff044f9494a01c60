"""A user's query, which must be one statement that only reads."""

from itertools import accumulate, pairwise

import sqlglot
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from synthtab.core.errors import SynthtabError
from synthtab.io.definition import Engine

_OPENINGS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
_DEPTHS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_WRITES = (TokenType.UPDATE, TokenType.DELETE)


def subquery(sql: str, engine: Engine) -> str:
    """It is run in brackets and read-only, so the engine refuses any write that gets past this."""
    try:
        tokens = sqlglot.tokenize(sql, "postgres" if engine == "postgresql" else engine)
    except TokenError:
        raise SynthtabError("The query has a quote or a comment that never ends.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    if TokenType.SEMICOLON in kinds:
        raise SynthtabError("The query holds several statements. Give one SELECT.")
    writes = any(kind in _WRITES and last in _DEPTHS for last, kind in pairwise(kinds))
    if not tokens or tokens[0].text.upper() not in _OPENINGS or TokenType.INTO in kinds or writes:
        raise SynthtabError("The source is only read, so the query must be a SELECT. Give one.")
    depths = list(accumulate(_DEPTHS.get(kind, 0) for kind in kinds))
    if min(depths) < 0 or depths[-1]:
        raise SynthtabError("The query's brackets do not match. Add the one that is missing.")
    sql = sql[: tokens[-1].end + 1]
    outer = {kind for kind, depth in zip(kinds, depths, strict=True) if not depth}
    is_limited = outer & {TokenType.LIMIT, TokenType.FETCH, TokenType.OFFSET, TokenType.FOR}
    if engine == "mysql" and TokenType.ORDER_BY in outer and not is_limited:
        return f"{sql} LIMIT {2**63 - 1}"  # or the order of a subquery is ignored
    return sql
