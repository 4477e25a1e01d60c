"""A query as each engine spells it."""

import dataclasses
import datetime
from collections.abc import Collection, Mapping, Sequence

Param = str | int


@dataclasses.dataclass(frozen=True)
class Statement:
    sql: str
    params: Sequence[Param] = ()

    def text(self) -> str:
        """Returns the SQL with its parameters written in."""
        literals = ["'" + p.replace("'", "''") + "'" if isinstance(p, str) else str(p) for p in self.params]
        return "".join(part + literal for part, literal in zip(self.sql.split("?"), [*literals, ""], strict=True))


@dataclasses.dataclass(frozen=True)
class Query:
    sql: str
    # A short query is run more often, as noise is a larger part of its time.
    short: bool = False
    # What stands for `sql` in a peer that cannot run it.
    dialects: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Other ways for a peer to get the same answer. It is timed on whichever is fastest, the plain one included.
    rewrites: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    # Whether the order of the rows is part of the answer.
    ordered: bool = False
    # The peers of its workload that do not run it.
    without: Collection[str] = ()


def instant(micros: int) -> str:
    return (datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=micros)).isoformat(" ")
