"""Random expressions of a given type."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.sql.generator import grammar

COMPARISONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]
COMMON_TYPES = ["int"] * 8 + ["text"] * 3 + list(grammar.SQL_TYPES)
CHOICE = re.compile(r"<([^<>]*\|[^<>]*)>")
PLACE = re.compile(r"\{(\w+)\}")


class Term(NamedTuple):
    sql: str
    type: str


@dataclass(frozen=True)
class Scope:
    """What an expression may use."""

    local: tuple[Term, ...] = ()
    outer: tuple[Term, ...] = ()
    # How many more levels of subqueries it may have.
    levels: int = 0

    def columns(self) -> tuple[Term, ...]:
        return tuple(term for term in self.local if re.fullmatch(r"\w+\.\w+", term.sql))

    def inner(self) -> "Scope":
        """The scope of a subquery, which can be handed only plain columns."""
        return Scope(outer=self.outer + self.columns(), levels=self.levels - 1)


class Expressions:
    def __init__(self, rng: random.Random, subquery: Callable[[str, Scope], str | None]) -> None:
        self.rng = rng
        self.subquery = subquery

    def any_type(self) -> str:
        return self.rng.choice(COMMON_TYPES)

    def literal(self, kind: str) -> str:
        value = "NULL" if self.rng.random() < 0.12 else f"'{self.rng.choice(grammar.VALUES[kind])}'"
        return f"{value}::{grammar.SQL_TYPES[kind]}"

    def make(self, kind: str, scope: Scope, depth: int = 2) -> str:
        """Returns an expression that needs no brackets around it."""
        nests = scope.levels > 0 and self.rng.random() < (0.25 if kind == "bool" else 0.06)
        if nests and (sql := self.subquery(kind, scope)):
            return f"({sql})"
        if depth > 0 and self.rng.random() < (0.9 if kind == "bool" else 0.45):
            forms = self.rng.choice([grammar.FORMS[kind]] * 3 + [grammar.GENERIC_FORMS])
            if kind == "bool" and self.rng.random() < 0.55:
                forms = grammar.TESTS
            return f"({self.fill(self.rng.choice(forms), kind, scope, depth - 1)})"
        terms = scope.outer if scope.outer and self.rng.random() < 0.3 else scope.local
        fitting = [term.sql for term in terms if term.type == kind]
        return self.rng.choice(fitting) if fitting and self.rng.random() < 0.85 else self.literal(kind)

    def fill(self, form: str, kind: str, scope: Scope, depth: int, tail: str = "") -> str:
        """Makes the choices of one of the grammar's forms, and fills its places."""
        present = [term.type for term in scope.local]
        aliases = {"same": kind, "other": self.rng.choice(present) if present else self.any_type()}
        words = {"tail": tail, "comparison": self.rng.choice(COMPARISONS)}

        def place(match: re.Match[str]) -> str:
            if match[1] not in words:
                words["again"] = self.make(aliases.get(match[1], match[1]), scope, depth)
                return words["again"]
            return words[match[1]]

        return PLACE.sub(place, CHOICE.sub(lambda match: self.rng.choice(match[1].split("|")), form))

    def aggregate(self, kind: str, scope: Scope, over: str = "") -> str | None:
        """Returns a call over a group, or over a window if one is given, or None if none gives the type."""
        forms = grammar.AGGREGATES.get(kind, []) + ([] if over else grammar.GROUP_AGGREGATES.get(kind, []))
        if kind in grammar.HAS_EXTREMES:
            forms.append("<min|max>({same}){tail}")
        return self.call(self.rng.choice(forms), kind, scope, over) if forms else None

    def call(self, form: str, kind: str, scope: Scope, over: str = "") -> str:
        # An aggregate of outer columns alone would belong to the outer query. A subquery is never
        # equal to its copy, as DISTINCT with ORDER BY needs.
        scope = replace(scope, outer=(), levels=0 if "{again}" in form else scope.levels)
        # FILTER takes no aggregate, even on a window.
        plain = replace(scope, local=scope.columns())
        condition = f" FILTER (WHERE {self.make('bool', plain, 1)})" if self.rng.random() < 0.2 else ""
        return f"({self.fill(form, kind, scope, 1, condition + over)})"

    def direction(self) -> str:
        return self.rng.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])
