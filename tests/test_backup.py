"""freshet backup, restore and check, as an operator runs them."""

import shutil
from pathlib import Path

import pytest

from tests.lake_readers import counted, duckdb_on, duckdb_with_iceberg, pyiceberg_on
from tests.links import eventually
from tests.server import Server, freshet

SET_UP = """
    CREATE STREAM readings (ts TIMESTAMP, sid INT, val BIGINT) WITH (series = 'sid', hot = '0');
    CREATE MATERIALIZED VIEW sums AS SELECT sid, sum(val) FROM readings GROUP BY 1;
    INSERT INTO readings SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '1 minute', i % 5, i
        FROM generate_series(1, 5000) g(i);
    CHECKPOINT;
    DELETE FROM readings WHERE val % 100 = 0;
    CHECKPOINT
"""


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("lake", ["local", "s3"])
def test_a_restored_copy_needs_nothing_of_the_original(lake, start_server, tmp_path, request):
    s3 = request.getfixturevalue("s3") if lake == "s3" else None
    original = start_server(s3_url=s3 and s3.url)
    succeeds(original.command("sql", "-c", SET_UP))
    exported = counted(original.table("SELECT * FROM readings"))
    original.rows("INSERT INTO readings VALUES ('2024-02-01', 9, 1)")
    rows, sums = (counted(original.table(f"SELECT * FROM {name}")) for name in ["readings", "sums"])
    assert "already" not in succeeds(original.command("backup", tmp_path / "backup"))
    assert "of it already" in succeeds(original.command("backup", tmp_path / "backup"))
    assert "No damage" in succeeds(freshet("check", "--data", tmp_path / "backup"))
    original.rows("DROP TABLE readings CASCADE")
    original.rows("VACUUM (PURGE)")

    succeeds(freshet("restore", tmp_path / "backup", "--data", tmp_path / "copy"))
    shutil.rmtree(tmp_path / "backup")
    assert "No damage" in succeeds(freshet("check", "--data", tmp_path / "copy"))
    [folder] = (tmp_path / "copy" / "lake").glob("readings-*")
    scanned = duckdb_with_iceberg().sql(f"SELECT ts, sid, val FROM iceberg_scan('{folder}')")
    assert counted(scanned.to_arrow_table()) == exported

    copy = start_server(data="copy")
    assert (counted(copy.table("SELECT * FROM readings")), counted(copy.table("SELECT * FROM sums"))) == (rows, sums)
    copy.rows("CHECKPOINT")
    table = pyiceberg_on(copy.http_url).load_table(("public", "readings"))
    assert counted(table.scan(selected_fields=("ts", "sid", "val")).to_arrow()) == rows
    assert table.scan(row_filter="ts >= '2024-02-01T00:00:00'").to_arrow().num_rows == 1
    assert all(task.file.file_path.startswith(str(folder)) for task in table.scan().plan_files())
    assert duckdb_on(copy.http_url).sql("SELECT count(*) FROM freshet.public.readings").fetchall() == [(4951,)]


def test_a_backup_is_restored_beside_the_original_in_s3(start_server, tmp_path, s3, monkeypatch):
    original = start_server(s3_url=s3.url)
    succeeds(original.command("sql", "-c", SET_UP))
    succeeds(original.command("backup", tmp_path / "backup"))
    for name, value in original.env.items():
        monkeypatch.setenv(name, value)
    assert "s3://" in succeeds(freshet("restore", tmp_path / "backup", "--data", tmp_path / "copy"))
    assert "No damage" in succeeds(freshet("check", "--data", tmp_path / "copy"))
    copy = start_server(s3_url=s3.url, data="copy")
    rows = counted(copy.table("SELECT * FROM readings"))
    succeeds(copy.command("sql", "-c", "DROP TABLE readings CASCADE; VACUUM (PURGE)"))
    table = pyiceberg_on(original.http_url, s3).load_table(("public", "readings"))
    assert counted(table.scan(selected_fields=("ts", "sid", "val")).to_arrow()) == rows


def test_a_restored_source_waits_and_then_goes_on_from_its_position(start_server, tmp_path):
    incoming = tmp_path / "incoming"
    incoming.mkdir()
    (incoming / "1.csv").write_text("n\n1\n")
    original = start_server("--files", str(incoming))
    original.rows("CREATE TABLE t (n INT)")
    original.rows("CREATE SOURCE feed INTO t WITH (connector = 'files', path = '*.csv')")
    eventually(lambda: original.rows("SELECT * FROM t") == [(1,)])
    succeeds(original.command("backup", tmp_path / "backup"))
    assert '"feed" is paused' in succeeds(freshet("restore", tmp_path / "backup", "--data", tmp_path / "copy"))

    (incoming / "2.csv").write_text("n\n2\n")
    copy = start_server("--files", str(incoming), data="copy")
    assert copy.rows("SELECT state, last_error LIKE '%restore%' FROM system.sources") == [("paused", True)]
    copy.rows("ALTER SOURCE feed RESUME")
    eventually(lambda: copy.rows("SELECT * FROM t ORDER BY n") == [(1,), (2,)])


def test_check_names_the_damage_and_discards_it(tmp_path: Path):
    data = tmp_path / "data"
    server = Server(data)
    try:
        succeeds(server.command("sql", "-c", "CREATE TABLE t AS SELECT * FROM generate_series(1, 3000); CHECKPOINT"))
        assert "a server is running" in freshet("check", "--data", data).stderr
    finally:
        server.stop()
    [sstable] = data.glob("tables/*.sst")
    contents = bytearray(sstable.read_bytes())
    contents[13] ^= 1
    sstable.write_bytes(contents)

    found = freshet("check", "--data", data)
    assert found.returncode == 1
    assert f'Damage in table "public.t": {sstable} is damaged at offset 12' in found.stdout
    assert "loses 1,024 of the 3,000 rows" in found.stdout
    assert "--discard" in found.stderr
    assert "lost: 1,024 of the 3,000 rows" in succeeds(freshet("check", "--data", data, "--discard"))
    assert [aside.read_bytes() for aside in data.glob("damaged/*/tables/*")] == [contents]
    succeeds(freshet("check", "--data", data))
    server.start()
    try:
        assert server.rows("SELECT count(*) FROM t") == [(1976,)]
    finally:
        server.stop()
