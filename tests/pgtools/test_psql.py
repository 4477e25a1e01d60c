"""psql's backslash commands print what they print for PostgreSQL."""

import re

import pytest

from tests.pgtools.twins import connect, psql


def cells(output: str) -> list[list[str]]:
    """Leaves out the layout, and the NOT NULL constraints that PostgreSQL has listed by name since release 18."""
    output = re.sub(r"Not-null constraints:\n(    .*\n)+", "", output)
    return [[cell.strip() for cell in line.split("|")] for line in output.splitlines() if line.strip("-+ ")]


@pytest.mark.parametrize(
    "command",
    [
        r"\l freshet",
        r"\dn p[lu]*",
        r"\du freshet",
        r"\d",
        r"\dt",
        r"\dt plant.*",
        r"\dt *ors",
        r"\dv",
        r"\dm",
        r"\di",
        r"\ds",
        r"\df",
        r"\sf fahrenheit",
        r"\dp",
        r"\d sensors",
        r"\d+ sensors",
        r"\d+ kinds",
        r'\d+ "Odd Name"',
        r"\d+ plant.sensors",
        r"\d *.sensors",
        r"\d north",
        r"\d floors",
        r"\d sensors_pkey",
        r"\d+ sensors_place",
        r"\d tickets",
        r"\d sensors_sid_seq",
        r'\d "Odd Name_id_seq"',
    ],
)
def test_the_same_output(twins, command):
    assert cells(psql(twins.freshet, command)) == cells(psql(twins.postgres, command))


def test_the_longer_listings(twins):
    assert [row[0] for row in cells(psql(twins.freshet, r"\dn+"))[2:-1]] == ["plant", "public", "system"]
    assert re.search(r"freshet \| freshet .* bytes \| pg_default", psql(twins.freshet, r"\l+"))
    assert re.search(r"sensors +\| table \| freshet \| permanent +\| \d+ bytes", psql(twins.freshet, r"\dt+"))
    assert "celsius double precision" in psql(twins.freshet, r"\df+")
    assert "pg_default" in psql(twins.freshet, r"\db")
    assert "iceberg" in psql(twins.freshet, r"\des")
    assert "(0 rows)" in psql(twins.freshet, r"\dx")
    assert "Superuser" in psql(twins.freshet, r"\du+")
    assert "timestamp with time zone" in psql(twins.freshet, r"\dTS")


def test_a_view_is_shown_as_it_was_written(twins):
    assert psql(twins.freshet, r"\d+ north").endswith(
        "View definition:\n SELECT sid, serial_no FROM sensors WHERE region = 'north';\n\n"
    )


def test_a_foreign_table(server):
    server.rows("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CHECKPOINT t")
    server.rows(f"CREATE FOREIGN TABLE far () SERVER iceberg OPTIONS (catalog '{server.http_url}', table 'public.t')")
    assert ["public", "far", "foreign table", "freshet"] in cells(psql(server.pg_port, r"\dE"))
    described = cells(psql(server.pg_port, r"\d+ far"))
    assert described[2][:2] == ["n", "integer"]
    assert described[-1] == ["Server: iceberg"]


def test_a_stream_is_a_table_with_options(server):
    with connect(server.pg_port) as connection:
        connection.execute(
            "CREATE STREAM readings (ts TIMESTAMP(9), sid INT) "
            "WITH (series = 'sid', hot = '36 hours', retention = '9 days')"
        )
    assert ["public", "readings", "table", "freshet"] in cells(psql(server.pg_port, r"\dt"))
    described = psql(server.pg_port, r"\d+ readings")
    assert "timestamp(9) without time zone" in described
    assert "Options: time=ts, series=sid, hot=1 day 12:00:00, retention=9 days\n" in described
