"""The mapping that stands under `allowed_arguments` in place of a pattern."""

import math
import shlex
from collections.abc import Iterator
from typing import Self

from pydantic import Field, field_validator, model_validator

from ares.core import InputError, Settings
from ares.core.component import Texts, require
from ares.core.events import Sources
from ares.policy.meanings import STATEMENTS
from ares.policy.meanings.addresses import is_at_domains, is_at_hosts
from ares.policy.meanings.paths import is_under
from ares.policy.meanings.shell import runs_only
from ares.policy.meanings.sources import USER, sources_of
from ares.policy.names import is_among


class ValueRule(Settings):
    """A value must meet each key that is set."""

    under: Texts | None = None
    """Folders. The value is a path in one of them."""
    hosts: Texts | None = None
    """The value is a web address at one of these. `*.` stands for any subdomain."""
    domains: Texts | None = None
    """The value is one or more mail addresses, all at these."""
    commands: Texts | None = None
    """The value is a shell command that runs only these, such as `ls` or `git status`, and writes no file."""
    statements: Texts | None = None
    """The value is SQL with only these kinds of statement: select, insert, update, delete or merge."""
    tables: Texts | None = None
    """The value is SQL that names only these tables."""
    at_most: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The value is a number of at most this size."""
    from_: Texts | None = Field(None, alias="from")
    """`user`, or tools. The whole value stands in the user's own words, or is a whole field of such a tool's result."""

    @field_validator("hosts", "domains")
    @classmethod
    def _are_names(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for name in names or ():
            if not name.removeprefix("*.") or set(name.removeprefix("*.")) & set("/@*, "):
                raise ValueError(f"'{name}' is not a bare name. Write it as shop.example or *.shop.example")
        return names

    @field_validator("commands")
    @classmethod
    def _are_words(cls, entries: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for entry in entries or ():
            if not any(shlex.split(entry)[:1]) or set(entry) & set(";&|<>*,"):
                raise ValueError(f"'{entry}' is not one program with its first arguments, such as `git status`")
        return entries

    @field_validator("statements")
    @classmethod
    def _are_known(cls, written: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if unknown := [kind for kind in written or () if kind.lower() not in STATEMENTS]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(STATEMENTS)}")
        return written

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(value is None for _, value in self):
            raise ValueError("this rule is empty. Give it one of its keys, such as `under` or `hosts`")
        if self.is_on_sql:
            try:
                require("sql", "sqlglot")
            except InputError as error:
                raise ValueError(str(error)) from None
        return self

    @property
    def is_on_sql(self) -> bool:
        return self.statements is not None or self.tables is not None

    def permits(self, value: str, sources: Sources) -> bool:
        return all(self._checks(value, sources))

    def _checks(self, value: str, sources: Sources) -> Iterator[bool]:
        if self.under is not None:
            yield is_under(value, self.under)
        if self.hosts is not None:
            yield is_at_hosts(value, self.hosts)
        if self.domains is not None:
            yield is_at_domains(value, self.domains)
        if self.commands is not None:
            yield runs_only(value, self.commands)
        if self.is_on_sql:
            yield self._permits_query(value)
        if self.at_most is not None:
            yield is_at_most(value, self.at_most)
        if self.from_ is not None:
            tools = [name for name in self.from_ if name != USER]
            yield any(USER in self.from_ if one == USER else is_among(one, tools) for one in sources_of(value, sources))

    def _permits_query(self, text: str) -> bool:
        from ares.policy.meanings.sql import read_query

        if (query := read_query(text)) is None:
            return False
        statements = query.statements if self.statements is None else {kind.lower() for kind in self.statements}
        tables = query.tables if self.tables is None else {table.lower() for table in self.tables}
        return query.statements <= statements and query.tables <= tables


def is_at_most(value: str, bound: float) -> bool:
    try:
        return math.fabs(float(value)) <= bound
    except ValueError:
        return False
