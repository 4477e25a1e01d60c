"""freshet import and freshet export."""

import csv
import gzip
import io
import subprocess
from collections import Counter

import duckdb
import pyarrow as pa
import pytest
from pyarrow import feather, ipc, parquet

from tests.commands.terminal import Terminal
from tests.login import log_in
from tests.real_data import folder_of
from tests.server import BINARY, Server

ROWS = pa.table({"n": [1, 2, None], "word": ["a", 'b,"c', "ü"]})


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def write_stream(buffer):
    with ipc.new_stream(buffer, ROWS.schema) as writer:
        writer.write_table(ROWS, max_chunksize=1)


FORMATS = {
    "csv": 'n,word\n1,a\n2,"b,""c"\n,ü'.encode(),
    "tsv": 'n\tword\n1\ta\n2\t"b,""c"\n\tü\n'.encode(),
    "jsonl": b'{"n": 1, "word": "a"}\n{"word": "b,\\"c", "n": 2}\n{"word": "\\u00fc"}\n',
    "parquet": saved(lambda buffer: parquet.write_table(ROWS, buffer)),
    "feather": saved(lambda buffer: feather.write_feather(ROWS, buffer)),
    "arrows": saved(write_stream),
}


def test_every_format_from_a_file_gzip_and_a_pipe(server, tmp_path):
    for name, content in FORMATS.items():
        (tmp_path / f"a.{name}").write_bytes(content)
        (tmp_path / f"b.{name}.gz").write_bytes(gzip.compress(content))
        command = [str(BINARY), "import", "--server", server.flight_url, name, f"a.{name}", f"b.{name}.gz", "-"]
        subprocess.run(command, input=content, cwd=tmp_path, check=True, timeout=60)
        counted = server.table(f'SELECT n, word FROM "{name}" GROUP BY 1, 2 HAVING count(*) = 3 ORDER BY 1')
        assert counted.to_pylist() == ROWS.to_pylist(), name


def test_a_file_cut_short_stores_nothing(server, tmp_path):
    whole = {name: FORMATS[name] for name in ("parquet", "feather", "arrows")} | {"gz": gzip.compress(FORMATS["csv"])}
    for name, content in whole.items():
        (tmp_path / f"cut.{name}").write_bytes(content[:-8])
        outcome = server.command("import", "t", "--series", "word", tmp_path / f"cut.{name}")
        assert outcome.returncode == 1
        assert outcome.stderr.startswith(f"error: {tmp_path}/cut.{name}: ")
    assert server.rows("SELECT count(*) FROM system.tables WHERE table_name = 't'") == [(0,)]


def test_a_failed_import_makes_no_stream(server):
    flags = ["it's", "--time", "AT", "--series", "o'k", "-"]
    failed = server.command("import", *flags, stdin="at,o'k\n2024-01-13,a\n,b\n")
    assert 'standard input: line 3, column "at": NULL is not allowed' in failed.stderr
    assert server.rows("SELECT count(*) FROM system.tables WHERE table_name = 'it''s'") == [(0,)]
    assert "Created" in server.command("import", *flags, stdin="at,o'k\n2024-01-13,a\n").stdout
    assert server.rows("SELECT kind FROM system.tables WHERE table_name = 'it''s'") == [("stream",)]
    assert "keeps its own" in server.command("import", *flags, stdin="at,o'k\n1700000000,b\n").stderr
    assert server.rows("""SELECT at::text FROM "it's" ORDER BY 1""") == [
        ("2023-11-14 22:13:20",),
        ("2024-01-13 00:00:00",),
    ]


@pytest.mark.parametrize("rows", [3, 600_000])
def test_a_repeated_key_is_placed(tmp_path, rows):
    server = Server(tmp_path / "data", "--memory", "32MiB")
    try:
        server.table("CREATE TABLE t (n INT PRIMARY KEY, pad TEXT)")
        (tmp_path / "a.csv").write_text("n,pad\n" + "".join(f"{-n},row {n}\n" for n in range(rows)))
        (tmp_path / "b.jsonl").write_text('{"n": 1, "pad": ""}\n\n{"n": -2, "pad": ""}\n{"n": 2, "pad": ""}\n')
        refused = server.command("import", "t", tmp_path / "a.csv", tmp_path / "b.jsonl")
        assert "b.jsonl: line 3: duplicate key" in refused.stderr
    finally:
        server.stop()


def test_parquet_fractions_are_not_rounded_to_fit(server, tmp_path):
    server.table("CREATE TABLE t (n INT)")
    parquet.write_table(pa.table({"n": [3.0, None, -0.0]}), tmp_path / "whole.parquet")
    parquet.write_table(pa.table({"n": [1.0, 1.5]}), tmp_path / "half.parquet")
    assert 'row 2, column "n": 1.5 would become 2' in server.command("import", "t", tmp_path / "half.parquet").stderr
    assert server.command("import", "t", tmp_path / "whole.parquet").returncode == 0
    assert server.rows("SELECT n FROM t ORDER BY n") == [(0,), (3,), (None,)]


def test_import_follows_the_search_path(server, monkeypatch):
    server.table("""CREATE SCHEMA own; CREATE TABLE old (v TEXT);
        CREATE USER ann SUPERUSER PASSWORD 'nna'""")
    ann = log_in(server, "ann")
    ann.rows("ALTER USER ann SET search_path = own, public")
    monkeypatch.setenv("FRESHET_PASSWORD", "nna")
    for table in ("old", "new"):
        assert server.command("import", "--user", "ann", table, "-", stdin="v\n1.50\n").returncode == 0
    assert ann.rows("SELECT a.v, b.v FROM public.old a, own.new b") == [("1.50", 1.5)]


def test_real_series_named_by_their_files(server):
    files = sorted(folder_of("nab").glob("*/*.csv"))
    done = server.command("import", "nab", "--time", "timestamp", "--file-column", "name", "--series", "name", *files)
    assert done.returncode == 0, done.stderr
    expected = duckdb.execute(
        "SELECT timestamp, value, parse_filename(filename, true) FROM read_csv(?, types = {'value': 'DOUBLE'})",
        [list(map(str, files))],
    )
    assert Counter(server.rows("SELECT * FROM nab")) == Counter(expected.fetchall())


def test_real_events_with_epoch_times(server):
    files = sorted(folder_of("phones").glob("*.csv"))
    done = server.command("import", "phones", "--time", "S.Client.Detection.Time", "--series", "s.device.id", *files)
    assert done.returncode == 0, done.stderr
    assert "read as milliseconds" in done.stderr
    columns = '"S.Device.ID", epoch_ms("S.Client.Detection.Time"), "A.Time.to.previous.Client.sequence.detection.time"'
    expected = duckdb.execute(f"SELECT {columns} FROM read_csv(?, nullstr = 'NA')", [list(map(str, files))])
    assert Counter(server.rows(f"SELECT {columns.replace('epoch_ms', '')} FROM phones")) == Counter(expected.fetchall())


def test_a_terminal_gets_a_progress_bar(server, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(FORMATS["csv"])
    with Terminal(tmp_path, "import", "--server", server.flight_url, "t", path) as terminal:
        terminal.type("", "Loading.*done.*Imported 3 rows")


def test_export_to_parquet_keeps_values(server, tmp_path):
    sql = """SELECT n, 'host ' || n % 5 AS host, n / 4.0::float8 AS x, (n / 8.0)::numeric(12,3) AS d, n % 2 = 0 AS even,
        TIMESTAMPTZ '2024-01-01' + n * INTERVAL '1 second' AS ts, DATE '2024-01-01' AS day, ARRAY[n, NULL] AS list,
        nullif(n, 3)::text AS word FROM generate_series(1, 60000) AS s(n) ORDER BY n"""
    done = server.command("export", sql, tmp_path / "rows.parquet")
    assert done.stdout.startswith("Exported 60,000 rows"), done.stderr
    assert parquet.read_table(tmp_path / "rows.parquet").to_pylist() == server.table(sql).to_pylist()

    sql = "SELECT INTERVAL '-1 day' AS i, NULL AS nothing, '[1]'::jsonb AS doc, TIME '09:05' AS t, gen_random_uuid()"
    assert server.command("export", sql, tmp_path / "odd.parquet").returncode == 0
    read = duckdb.read_parquet(str(tmp_path / "odd.parquet"))
    assert list(map(str, read.types)) == ["VARCHAR", "VARCHAR", "JSON", "TIME", "UUID"]
    assert read.fetchall()[0][:3] == ("-1 days", None, "[1]")


def test_export_to_csv_says_when_it_guards_a_formula(server, tmp_path):
    sql, path = "SELECT unnest(ARRAY['=1+1', ' @x', '-5', '-inf', NULL]) AS \"+v\"", tmp_path / "rows.csv"
    assert "--verbatim" in server.command("export", sql, path).stderr
    assert list(csv.reader(path.read_text().splitlines())) == [["'+v"], ["'=1+1"], ["' @x"], ["-5"], ["'-inf"], [""]]
    assert not server.command("export", "--verbatim", "--overwrite", sql, path).stderr
    assert path.read_text().startswith("+v\n=1+1\n")


@pytest.mark.parametrize(
    ("sql", "flags", "message"),
    [
        ("SELECT 1", [], "pass --overwrite"),
        ("DELETE FROM t", ["--overwrite"], "returns no rows"),
        ("SELECT 1 / (n - 300000) FROM generate_series(1, 300000) AS s(n)", ["--overwrite"], "division by zero"),
    ],
)
def test_a_failed_export_changes_nothing(server, tmp_path, sql, flags, message):
    server.table("CREATE TABLE t AS SELECT 1 AS n")
    (tmp_path / "old.csv").write_text("old")
    outcome = server.command("export", *flags, sql, tmp_path / "old.csv")
    assert outcome.returncode == 1
    assert message in outcome.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {"old.csv": "old"}
    assert server.rows("SELECT * FROM t") == [(1,)]
