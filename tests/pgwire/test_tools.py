"""psql, pgbench and the JDBC driver. The checks of that are in PostgresChecks.java."""

import subprocess
from pathlib import Path

import pytest

from tests.jdbc import run_java
from tests.pgwire.clients import run
from tests.postgres import PROGRAMS
from tests.server import CHECKOUT

RECIPE = (CHECKOUT / "docs" / "postgres-tools.md").read_text().partition("## pgbench")[2]
BANK = RECIPE.split("```")[1]


def test_psql_runs_a_script(server, tmp_path):
    (tmp_path / "in.csv").write_text('k,v\n2,"b,c"\n')
    script = f"""
CREATE TABLE t (k INT, v TEXT);
COPY t FROM STDIN;
1\ta
\\.
\\copy t FROM '{tmp_path}/in.csv' CSV HEADER
SELECT v FROM t WHERE k = $1 \\bind 2 \\g
\\set FETCH_COUNT 1
SELECT k FROM t ORDER BY k;
SELECT kk FROM t;
"""
    done = run("psql", server, "-X", "-At", stdin=script)
    assert done.stdout.splitlines() == ["CREATE TABLE", "COPY 1", "COPY 1", "b,c", "1", "2"]
    assert "LINE 1: SELECT kk FROM t;\n               ^\nHINT:" in done.stderr


def test_psql_restores_the_rows_of_a_dump(server, pg, postgres):
    for connection in (pg, postgres):
        connection.execute("CREATE TABLE t (k SERIAL PRIMARY KEY, v TEXT)")
    postgres.execute("INSERT INTO t (v) VALUES (E'a\\tb'), (NULL)")
    dump = subprocess.check_output([PROGRAMS / "pg_dump", "--data-only", postgres.info.dsn], text=True, timeout=60)
    done = run("psql", server, "-X", "-v", "ON_ERROR_STOP=1", stdin=dump)
    assert done.returncode == 0, done.stderr
    pg.execute("INSERT INTO t (v) VALUES ('next')")
    assert server.rows("TABLE t ORDER BY k") == [(1, "a\tb"), (2, None), (3, "next")]


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench_keeps_its_bank_in_balance(server, mode):
    server.rows(BANK)
    for args in (["-i", "-I", "gv"], ["-M", mode, "-c", "4", "-t", "25"]):
        done = run("pgbench", server, *args)
        assert done.returncode == 0, done.stderr
    assert server.rows("""
        SELECT count(*), (SELECT count(*) FROM pgbench_accounts),
               sum(delta) = ALL (SELECT sum(abalance) FROM pgbench_accounts
                                 UNION SELECT sum(tbalance) FROM pgbench_tellers
                                 UNION SELECT sum(bbalance) FROM pgbench_branches)
        FROM pgbench_history""") == [(100, 100_000, True)]
    done = run("pgbench", server, "-M", mode, "-b", "simple-update", "-b", "select-only", "-t", "20")
    assert "actually processed: 20/20" in done.stdout, done.stderr


def test_jdbc(server):
    url = f"jdbc:{server.pg_url}/freshet?user=freshet"
    run_java("PostgresChecks", url, folder=Path(__file__).parent, driver="postgresql")
