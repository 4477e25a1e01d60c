"""Checks the outputs recorded in scripts/standard against DuckDB."""

import math
import re
from pathlib import Path

import duckdb
import pytest

from tests.oracle import new_duckdb

SCRIPTS = sorted((Path(__file__).parent / "scripts" / "standard").iterdir())
CASE = re.compile(r"^(exec|query)(.*)\n((?:.+\n)+?)----\n((?:.+\n)*)", re.MULTILINE)
SPELLINGS = {None: "NULL", "": "''", "true": "t", "false": "f"}


def run(db, directive, sql):
    """Returns the rows affected, or the rows as text."""
    sql = re.sub(r" WITH \(series = '[^']*'\)", "", sql).replace("CREATE STREAM", "CREATE TABLE")
    if directive == "exec":
        return sum(count for statement in sql.split(";") for (count,) in db.execute(statement).fetchall())
    rows = db.sql(sql).select("COLUMNS(*)::VARCHAR").fetchall()
    return [[SPELLINGS.get(cell, cell) for cell in row] for row in rows]


def same(ours, theirs):
    try:
        return ours == theirs or math.isclose(float(ours), float(theirs), rel_tol=1e-9) or ours.lower() == theirs
    except ValueError:
        return False


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_duckdb_agrees(script):
    db = new_duckdb(integer_division=True)
    text = script.read_text()
    cases = CASE.findall(text)
    assert len(cases) == text.count("\n----\n")
    for directive, options, sql, output in cases:
        if output.startswith("error "):
            with pytest.raises(duckdb.Error):
                run(db, directive, sql)
        elif directive == "exec":
            assert run(db, directive, sql) == int(output.split()[0] if output else 0), sql
        else:
            ours, theirs = [line.split(" | ") for line in output.splitlines()[1:]], run(db, directive, sql)
            if "unordered" in options:
                theirs.sort(key=" | ".join)
            assert len(ours) == len(theirs), sql
            for our_row, their_row in zip(ours, theirs, strict=True):
                assert all(same(*pair) for pair in zip(our_row, their_row, strict=True)), (sql, our_row, their_row)
