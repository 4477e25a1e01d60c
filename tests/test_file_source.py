"""The files source, and what every source shares: its statements, rights, rejects and position."""

import gzip
import json
import os
import random
import shutil
import sys
import time

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.lake_readers import pyiceberg_on
from tests.links import eventually, status
from tests.login import guarded_server, log_in
from tests.stores import BUCKET, KEY_ID, SECRET, Proxy

LONG = bool(os.environ.get("FRESHET_TEST_LONG"))
STREAM = (
    "CREATE STREAM r (ts TIMESTAMP DEFAULT '2000-01-01', id INT NOT NULL, note TEXT, val NUMERIC(6,2) CHECK (val >= 0))"
)
QUICK = "poll = '20 ms', settle = '0'"


def source(path, more=QUICK, name="feed"):
    return f"CREATE SOURCE {name} INTO r WITH (connector = 'files', path = '{path}', {more})"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def server(start_server, folder):
    running = start_server("--files", str(folder))
    running.table(STREAM)
    return running


def drop(folder, name, content):
    """Puts a file in place in one step."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / ".draft").write_bytes(content.encode() if isinstance(content, str) else content)
    (folder / ".draft").rename(folder / name)


def await_file(server, name):
    eventually(lambda: name in json.loads(status(server, "feed")["position"]))


def ids(server):
    return [n for (n,) in server.rows("SELECT id FROM r ORDER BY id")]


def rejects(server):
    found = server.rows("SELECT place, message, reason FROM system.rejects")
    return {place: (message, reason) for place, message, reason in found}


def test_each_format_gives_the_same_rows(server, folder):
    table = pa.table({"ID": [1], "note": ["Köln"], "val": [1234.5], "ts": pa.array([1705136700], pa.timestamp("s"))})
    parquet.write_table(table, folder / "a.parquet")
    with (folder / "b.arrow").open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    drop(folder, "c.csv", "ts,id,note,val\n2024-01-13 09:05:00,1,Köln,1234.5")
    drop(folder, "d.csv", "Report\r\n\r\nID;Val;Note;TS\r\n1;1.234,50;Köln;13.01.2024 09:05\r\n".encode("utf-16"))
    drop(folder, "e/f.jsonl.gz", gzip.compress(b'{"id": 1, "note": "K\\u00f6ln", "val": 1234.5, "ts": 1705136700000}'))
    drop(folder, "z.tsv", "ts\tid\tnote\tval\n1705136700\t1\tKöln\t1234.50\n")
    for unfinished in ["e/_temporary/x.csv", "e/.hidden.csv", "x.csv.part", "_SUCCESS"]:
        drop(folder, unfinished, "id\n2\n")
    server.table(source("**/*"))
    await_file(server, "z.tsv")
    assert not rejects(server)
    assert server.rows("SELECT ts::text, id, note, val::text FROM r") == 6 * [
        ("2024-01-13 09:05:00", 1, "Köln", "1234.50")
    ]
    eventually(lambda: status(server, "feed")["lag"] == 0)
    assert status(server, "feed").items() >= {"state": "running", "rows": 6, "rejects": 0, "last_error": None}.items()


def test_bad_rows_and_bad_files_are_rejected_and_the_rest_flow_on(server, folder):
    drop(folder, "a.csv", b'id,note,val\n1,"x\ny",1\nnine,"a""b",1\n,c,1\n2,d,-1\n3,e\n4,\xff,1\n5,f,2\r\n')
    drop(folder, "b.json", '{"id": 6}\n{"id": 7,\n\n{"id": 8, "val": 1e9}\n{"id": 9, "extra": 0}\n')
    drop(folder, "c.csv", "id,colour\n10,red\n")
    drop(folder, "d.csv", "id,ts\n11,01/02/2024\n")
    drop(folder, "d.json", '[\n{"id": 12},\n{"id": 13}\n]')
    drop(folder, "e.parquet", "PAR1 cut short")
    server.table(source("*"))
    await_file(server, "e.parquet")
    server.kill()
    server.start()
    assert ids(server) == [1, 5, 6, 9]
    found = rejects(server)
    for place, message, reason in [
        ("a.csv, line 4", b'nine,"a""b",1', 'column "id": invalid input syntax'),
        ("a.csv, line 5", b",c,1", "NULL is not allowed"),
        ("a.csv, line 6", b"2,d,-1", "violates check constraint"),
        ("a.csv, line 7", b"3,e", "2 fields but the header has 3"),
        ("a.csv, line 8", b"4,\xff,1", "not UTF-8"),
        ("b.json, line 2", b'{"id": 7,', "not valid JSON"),
        ("b.json, line 4", b'{"id": 8, "val": 1e9}', 'column "val"'),
        ("c.csv", b"", 'no column "colour"'),
        ("d.csv", b"", "ambiguous; set the option date_order dmy"),
        ("d.json", b"", "is a JSON array"),
        ("e.parquet", b"", "cannot be read as Parquet"),
    ]:
        assert found[place][0] == message
        assert reason in found.pop(place)[1]
    assert not found

    # A file of which nothing was stored is tried again once it, or the source's options, have changed.
    drop(folder, "c.csv", "id\n10\n")
    server.table("ALTER SOURCE feed SET (date_order = 'DMY')")
    eventually(lambda: ids(server) == [1, 5, 6, 9, 10, 11])
    assert server.rows("SELECT ts::date::text FROM r WHERE id = 11") == [("2024-02-01",)]
    drop(folder, "c.csv", "id\n10\n12\n")
    eventually(lambda: server.rows("SELECT 1 FROM system.rejects WHERE reason LIKE '%changed since it was loaded%'"))
    assert ids(server) == [1, 5, 6, 9, 10, 11]


def test_a_repeated_key_is_rejected_alone(server, folder):
    server.table("DROP STREAM r; CREATE TABLE r (id INT PRIMARY KEY, note TEXT); INSERT INTO r VALUES (1, 'old')")
    drop(folder, "a.csv", "id,note\n1,a\n" + "".join(f"{n},{'b' * 100}\n" for n in range(2, 9000)) + "2,c\n")
    drop(folder, "b.json", '{"id": 3, "_op": "delete"}\n{"id": 4, "note": "new", "_op": "upsert"}')
    server.table(source("*"))
    await_file(server, "b.json")
    assert ids(server) == [1, 2, *range(4, 9000)]
    assert server.rows("SELECT left(note, 3) FROM r WHERE id < 5 ORDER BY id") == [("old",), ("bbb",), ("new",)]
    assert {place: message for place, (message, _) in rejects(server).items()} == {
        "a.csv, line 2": b"1,a",
        "a.csv, line 9001": b"2,c",
    }


def test_a_file_that_is_being_written_waits(server, folder):
    server.table(source("*.csv", "poll = '20 ms', settle = '1 hour'"))
    drop(folder, "a.csv", "id\n1\n")
    drop(folder, "b.csv", "id\n2\n")
    os.utime(folder / "b.csv", (0, 0))
    await_file(server, "b.csv")
    assert ids(server) == [2]
    if sys.platform != "linux":
        return
    with (folder / "c.csv").open("w") as slow:
        slow.write("id\n3\n4")
        slow.flush()
        server.table("ALTER SOURCE feed SET (settle = '0')")
        drop(folder, "d.csv", "id\n5\n")
        await_file(server, "d.csv")
        assert ids(server) == [1, 2, 5]
        slow.write("0\n")
    eventually(lambda: ids(server) == [1, 2, 3, 5, 40])


def test_no_link_or_path_leads_out_of_the_folder(server, start_server, folder, tmp_path):
    drop(tmp_path, "outside/secret.csv", "id\n666\n")
    drop(folder, "kept/real.txt", "id\n1\n")
    (folder / "a.csv").symlink_to(tmp_path / "outside" / "secret.csv")
    (folder / "b.csv").symlink_to("../outside/secret.csv")
    (folder / "away").symlink_to("../outside")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.csv")
    (folder / "z.csv").symlink_to("kept/real.txt")
    server.table(source(folder / "**" / "*.csv"))
    await_file(server, "z.csv")
    server.table(source("away/*.csv", name="through"))
    assert "escapes" in eventually(lambda: status(server, "through")["last_error"])
    assert ids(server) == [1]
    assert sorted(rejects(server)) == ["a.csv", "b.csv"]
    for path in ["../outside/*.csv", tmp_path / "outside" / "*.csv"]:
        with pytest.raises(pa.ArrowException, match="not under the folder given to --files"):
            server.table(source(path, name="other"))
    with pytest.raises(pa.ArrowException, match="start it with --files"):
        start_server(data="closed").table(f"{STREAM}; {source('*.csv')}")


def test_pause_resume_and_drop(server, folder):
    drop(folder, "a.csv", "id\n1\n")
    server.table(source("*.csv"))
    await_file(server, "a.csv")
    server.table("ALTER SOURCE feed PAUSE")
    drop(folder, "b.csv", "id\n2\n")
    server.stop()
    server.start()
    assert (status(server, "feed")["state"], ids(server)) == ("paused", [1])
    server.table("ALTER TABLE r RENAME TO q; ALTER SOURCE feed RESUME; ALTER TABLE q RENAME TO r")
    await_file(server, "b.csv")
    server.table(source("*.csv").replace("SOURCE", "SOURCE IF NOT EXISTS"))
    server.table(f"DROP SOURCE feed; DROP SOURCE IF EXISTS feed; {source('b.csv')}")
    eventually(lambda: ids(server) == [1, 2, 2])
    server.table("DROP STREAM r CASCADE")
    assert not server.rows("SELECT * FROM system.sources")


def test_mistakes_are_named(server):
    server.table(
        f"{source('*.csv')}; CREATE MATERIALIZED VIEW m AS SELECT id FROM r; CREATE VIEW v AS SELECT id FROM r"
    )
    http = "WITH (connector = 'http', url = 'http://127.0.0.1:1')"
    for sql, message in {
        source("*.csv"): 'source "feed" already exists',
        source("x", "fromat = 'csv'", "s"): 'no option "fromat"; did you mean "format"',
        source("x", "format = 'jsno'", "s"): 'did you mean "json"',
        source("x", "poll = 'often'", "s"): "poll must be an interval",
        source("x", "encoding = 'klingon'", "s"): 'the option encoding "klingon" is not a known',
        source("x", "path = 'y'", "s"): "given twice",
        source("[", name="s"): "not a valid pattern",
        source(".", name="s"): "names a folder",
        source("s3://bucket", name="s"): "must name a bucket and then files",
        source("x", name="public.s"): "with no schema",
        source("x", name="s").replace("files", "fiels"): 'did you mean "files"',
        source("x", name="s").replace("INTO r", "INTO m"): "cannot be written",
        source("x", name="s").replace("INTO r", "INTO missing"): 'table "missing" does not exist',
        "CREATE SOURCE s INTO r WITH (connector = 'files')": "needs the option path",
        "CREATE SOURCE s INTO r WITH (path = 'x')": "needs the option connector",
        "CREATE SOURCE s INTO r": "write CREATE SOURCE name INTO table WITH",
        f"CREATE SOURCE s INTO r {http}": 'no connector "http" for a source',
        f"CREATE SINK s INTO r {http}": "write CREATE SINK name FROM table WITH",
        f"CREATE SINK s FROM v {http}": "plain view",
        f"CREATE SINK s FROM system.tables {http}": "system",
        f"CREATE SINK feed FROM r {http}": "is the name of a source",
        "CREATE SINK s FROM r WITH (connector = 'http', url = 'ftp://x')": "starts with http",
        "ALTER SOURCE fed PAUSE": 'did you mean "feed"',
        "ALTER SOURCE feed STOP": "takes PAUSE, RESUME",
        "ALTER SOURCE feed RESET (path)": "needs the option path",
        "ALTER SOURCE feed SET (connector = 'kafka')": "kafka|fixed",
        "DROP STREAM r": "depends on it",
    }.items():
        with pytest.raises(pa.ArrowException, match=message):
            server.table(sql)
    assert server.rows("SELECT name FROM system.sources") == [("feed",)]


def test_only_admins_make_or_see_links(tmp_path, folder):
    server = guarded_server(tmp_path / "data", "--files", str(folder))
    try:
        admin = log_in(server, "admin")
        admin.rows(f"CREATE USER bob PASSWORD 'bob'; {STREAM}; ALTER TABLE r OWNER TO bob; {source('*')}")
        for sql in [
            source("*", name="mine"),
            "CREATE SINK mine FROM r WITH (connector = 'http', url = 'http://127.0.0.1:1')",
            "ALTER SOURCE feed PAUSE",
            "DROP SOURCE feed",
            "SELECT * FROM system.sources",
            "SELECT * FROM system.rejects",
        ]:
            with pytest.raises(pa.ArrowException, match=r"admin|permission denied"):
                log_in(server, "bob").rows(sql)
    finally:
        server.stop()


def test_each_file_is_stored_once_and_whole_through_crashes(start_server, folder):
    files, rows = (24, 400_000) if LONG else (12, 60_000)
    server = start_server("--files", str(folder), "--memory", "64MiB")
    server.table(f"{STREAM}; CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM r; {source('*.csv')}")
    body = "".join(f"@,{n}\n" for n in range(rows)) + "@,too,many\n"
    chance = random.Random(1)
    for file in range(files):
        drop(folder, f"{file:02}.csv", "id,note\n" + body.replace("@", str(file)))
        if file % 2:
            time.sleep(chance.uniform(0, rows / 600_000))
            server.kill()
            server.start()
            assert {count for (count,) in server.rows("SELECT count(*) FROM r GROUP BY id")} <= {rows}
    eventually(lambda: len(json.loads(status(server, "feed")["position"])) == files)
    assert server.rows("SELECT id, count(*) FROM r GROUP BY id ORDER BY id") == [(n, rows) for n in range(files)]
    assert server.rows("SELECT * FROM n") == [(files * rows,)]
    assert server.rows("SELECT count(*), count(DISTINCT place) FROM system.rejects") == [(files, files)]


def test_a_table_rebuilt_from_the_lake_resumes_its_source(start_server, folder, tmp_path):
    flags = ["--files", str(folder), "--lake", str(tmp_path / "lake")]
    server = start_server(*flags)
    drop(folder, "a.csv", "id\n1\n")
    server.table(f"{STREAM}; {source('*.csv')}")
    await_file(server, "a.csv")
    server.table("CHECKPOINT")
    drop(folder, "b.csv", "id\n2\n")
    await_file(server, "b.csv")
    location = pyiceberg_on(server.http_url, None).load_table("public.r").location()
    server.kill()
    shutil.rmtree(server.data)
    server.start()
    server.table(f"CREATE TABLE r () WITH (rebuild_from = '{location.rpartition('/')[2]}')")
    assert ids(server) == [1]
    with pytest.raises(pa.ArrowException, match='position of the source "feed"'):
        server.table(source("*.csv", name="renamed"))
    server.table(source("*.csv"))
    await_file(server, "b.csv")
    assert (ids(server), status(server, "feed")["rows"]) == ([1, 2], 2)


def test_files_in_s3_through_an_outage(start_server, s3, tmp_path):
    def put(name, content):
        with s3.files.open_output_stream(f"{BUCKET}/{tmp_path.name}/{name}", compression=None) as written:
            written.write(content)

    proxy = Proxy(s3.port)
    with (tmp_path / "log").open("w") as log:
        server = start_server(stderr=log)
    put("day=1/a b.csv", b"id\n1\n")
    put("day=1/_temporary/a.csv", b"id\n666\n")
    put("day=1/a.txt", b"id\n666\n")
    keys = f"endpoint = '{proxy.url}', access_key_id = '{KEY_ID}', secret_access_key = 'not-{SECRET}'"
    server.table(f"{STREAM}; " + source(f"s3://{BUCKET}/{tmp_path.name}/**/*.csv", f"poll = '50 ms', {keys}"))
    assert "SignatureDoesNotMatch" in eventually(lambda: status(server, "feed")["last_error"])
    server.table(f"ALTER SOURCE feed SET (secret_access_key = '{SECRET}')")
    eventually(lambda: ids(server) == [1])
    proxy.set_down(True)
    put("day=2/b.csv", gzip.compress(b"id\n2\n"))
    server.kill()
    server.stderr = None
    server.start()
    server.table("INSERT INTO r (id) VALUES (3)")
    eventually(lambda: status(server, "feed")["state"] == "retrying")
    assert SECRET not in str(status(server, "feed")) + (tmp_path / "log").read_text()
    proxy.set_down(False)
    eventually(lambda: ids(server) == [1, 2, 3])
    proxy.stop()
