"""What a query does, and to which tables. The database's dialect is not known, so it is read as each would read it."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from ares.policy.meanings import STATEMENTS

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it quotes what it cannot parse
_DIALECTS = ("postgres", "mysql", "sqlite", "tsql")
_NODES = {"select": exp.Select, "insert": exp.Insert, "update": exp.Update, "delete": exp.Delete, "merge": exp.Merge}
# MySQL runs what the first holds. Dialects differ on whether comments nest, and on what a backslash escapes.
_AMBIGUOUS = re.compile(r"/\*M?!|/\*(?:(?!\*/).)*/\*|[\\\x00-\x08\x0b\x0c\x0e-\x1f]|\r(?!\n)", re.DOTALL)
# SQL Server needs no semicolon before these, so they count wherever they stand.
_VERBS = {"drop", "create", "alter", "truncate", "grant", "revoke", "exec", "execute", "shutdown", "waitfor", "kill"}
_QUOTED = {TokenType.STRING, TokenType.IDENTIFIER, TokenType.NATIONAL_STRING, TokenType.HEREDOC_STRING}
# An unknown function may do anything, as setval and pg_read_file do.
_OPAQUE = (exp.Command, exp.Anonymous, exp.Into, exp.NextValueFor, exp.PropertyEQ, exp.Lock, exp.ReadCSV)
_LONGEST = 20_000


class Query(NamedTuple):
    statements: frozenset[str]
    # In lower case, each with its schema if it was written with one.
    tables: frozenset[str]


def read_query(text: str) -> Query | None:
    """None if it may do anything else."""
    if len(text) > _LONGEST or _AMBIGUOUS.search(text):
        return None
    statements, tables, readings = set[str](), set[str](), 0
    for dialect in _DIALECTS:
        try:
            words = {token.text.lower() for token in sqlglot.tokenize(text, dialect) if token.token_type not in _QUOTED}
        except SqlglotError:
            return None
        if words & _VERBS:
            return None
        statements |= words & set(STATEMENTS)
        try:
            trees = [tree for tree in sqlglot.parse(text, dialect) if tree and not isinstance(tree, exp.Semicolon)]
        except (SqlglotError, RecursionError):
            if re.search(r";\s*\S", text):  # this database may run the statements before the one that it cannot read
                return None
            continue
        if not all(map(_is_plain, trees)):
            return None
        readings += bool(trees)
        tables.update(name for tree in trees for name in _tables_in(tree))
        for tree in trees:
            statements.update(name for name, kind in _NODES.items() if tree.find(kind))
            statements.update("update" for _ in tree.find_all(exp.OnConflict))
    return Query(frozenset(statements), frozenset(tables)) if readings else None


def _is_plain(tree: exp.Expr) -> bool:
    if not isinstance(tree, (exp.Query, *_NODES.values())) or tree.find(*_OPAQUE):
        return False
    # In SQLite, `x IN name` reads a table.
    if any(test.args.get("field") for test in tree.find_all(exp.In)):
        return False
    return not any(insert.args.get("alternative") for insert in tree.find_all(exp.Insert)) and all(
        isinstance(table.this, exp.Identifier) for table in tree.find_all(exp.Table)
    )


def _tables_in(tree: exp.Expr) -> Iterator[str]:
    for table in tree.find_all(exp.Table):
        name = ".".join(part.name for part in table.parts).lower()
        is_read = isinstance(table.parent, exp.From | exp.Join)
        if not (is_read and name in _own_names_around(table)):
            yield name


def _own_names_around(table: exp.Expr) -> Iterator[str]:
    """Those that a WITH has defined before this place. Within its own definition, a name is still the real table's."""
    inner = table
    while outer := inner.parent:
        if isinstance(outer, exp.With):
            last = (inner.index or 0) + bool(outer.args.get("recursive"))
            yield from (cte.alias.lower() for cte in outer.expressions[:last])
        elif not isinstance(inner, exp.With):
            for clause in (child for child in outer.iter_expressions() if isinstance(child, exp.With)):
                yield from (cte.alias.lower() for cte in clause.expressions)
        inner = outer
