"""Checks the outputs recorded in scripts/postgres against PostgreSQL."""

from pathlib import Path

import psycopg
import pytest

from tests.sql.test_standard import CASE, same

SCRIPTS = sorted((Path(__file__).parent / "scripts" / "postgres").iterdir())


def rows_as_text(cursor):
    result = cursor.pgresult
    cells = [[result.get_value(row, column) for column in range(result.nfields)] for row in range(result.ntuples)]
    return [["NULL" if cell is None else cell.decode() or "''" for cell in row] for row in cells]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_postgres_agrees(postgres, script):
    text = script.read_text()
    cases = CASE.findall(text)
    assert len(cases) == text.count("\n----\n")
    for directive, options, sql, output in cases:
        if output.startswith("error "):
            with pytest.raises(psycopg.Error):
                postgres.execute(sql)
        elif directive == "exec":
            assert max(0, postgres.execute(sql).rowcount) == int(output.split()[0] if output else 0), sql
        else:
            ours, theirs = [line.split(" | ") for line in output.splitlines()[1:]], rows_as_text(postgres.execute(sql))
            if "unordered" in options:
                theirs.sort(key=" | ".join)
            assert len(ours) == len(theirs), sql
            for our_row, their_row in zip(ours, theirs, strict=True):
                assert all(same(*pair) for pair in zip(our_row, their_row, strict=True)), (sql, our_row, their_row)
