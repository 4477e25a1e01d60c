"""What has gone wrong with stored results in other systems."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from tests.links import eventually, status
from tests.server import Server, tuples
from tests.streaming.sizes import size
from tests.test_storage import BUDGET_MIB

TOTALS = "SELECT k, count(*) AS n, sum(v) AS total, max(v) AS highest FROM r GROUP BY k"
STREAM = "CREATE STREAM r (ts TIMESTAMP DEFAULT now(), k INT, v INT)"


def same(server, view, sql):
    rows = sorted(server.rows(f"SELECT * FROM {view}"))
    assert rows == sorted(server.rows(sql))
    return rows


def crash(server):
    server.kill()
    server.start()


def test_a_monthly_view_made_mid_month_takes_rows_of_any_age(server):
    monthly = "SELECT date_trunc('month', ts) AS month, sum(v) AS total FROM r GROUP BY 1"
    server.table(STREAM)
    server.table("INSERT INTO r VALUES (date_trunc('month', now()), 1, 1), (now() - INTERVAL '2 months', 1, 2)")
    server.table(f"CREATE MATERIALIZED VIEW monthly AS {monthly}")
    server.table("INSERT INTO r VALUES (now(), 1, 10), (now() - INTERVAL '2 months', 1, 20)")
    assert [total for _, total in same(server, "monthly", monthly)] == [22, 11]


def test_a_view_on_a_view_has_the_row_as_soon_as_it_is_acknowledged(server, cursor):
    server.table(STREAM)
    server.table(f"CREATE MATERIALIZED VIEW totals AS {TOTALS}")
    server.table("CREATE MATERIALIZED VIEW overall AS SELECT sum(n) AS n FROM totals")
    for n in range(1, size(300, 10_000)):
        server.table("INSERT INTO r (k, v) VALUES (?, 1)", n % 7)
        assert tuples(cursor.execute("SELECT n FROM overall").fetch_arrow_table()) == [(n,)]


@pytest.mark.parametrize("stored", ["MATERIALIZED VIEW totals AS {}", "STREAM totals AS {} EMIT CHANGES"])
def test_totals_neither_reset_nor_double_at_an_early_crash(server, stored):
    server.table(STREAM)
    server.table("CREATE " + stored.format(TOTALS))
    crash(server)
    assert same(server, "totals", TOTALS) == []
    for n in range(1, 4):
        server.table("INSERT INTO r (k, v) VALUES (1, 5)")
        if n == 2:
            same(server, "totals", TOTALS)
        crash(server)
        assert same(server, "totals", TOTALS) == [(1, n, 5 * n, 5)]


def test_a_view_larger_than_memory_is_built_beside_a_writer(tmp_path):
    rows = size(1_500_000, 50_000_000)
    groups = min(rows, 5_000_000)
    server = Server(tmp_path / "data", f"--memory={BUDGET_MIB}MiB")
    built = threading.Event()
    written: list[int] = []

    def keep_writing():
        while not built.is_set():
            server.table("INSERT INTO r (k, v) VALUES (?, 1)", len(written) * 7919 % groups)
            written.append(1)

    try:
        server.table(STREAM)
        server.table("INSERT INTO r (k, v) SELECT n % ?, 1 FROM generate_series(1, ?) n", groups, rows)
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(keep_writing)
            try:
                server.table(f"CREATE MATERIALIZED VIEW totals AS {TOTALS}")
                server.table("SELECT * FROM totals LIMIT 1")
            finally:
                built.set()
            writer.result()
        assert len(written) > 5
        for _ in range(2):
            server.table("INSERT INTO r (k, v) VALUES (1, 1)")
            written.append(1)
            total = rows + len(written)
            assert server.rows("SELECT count(*), sum(n), sum(total) FROM totals") == [(groups, total, total)]
            server.require_within_budget(BUDGET_MIB << 20)
            crash(server)
    finally:
        server.stop()


def test_a_column_added_after_an_expiry_leaves_the_others_their_history(server):
    server.table(STREAM + " WITH (retention = '1 day')")
    server.table("CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) AS n, max(v) AS highest FROM r GROUP BY k")
    old = "now() - INTERVAL '3 days'"
    server.table(f"INSERT INTO r VALUES ({old}, 1, 10), ({old}, 2, 20), (now(), 2, 2), (now(), 3, 3)")
    server.table("CHECKPOINT")
    assert server.rows("SELECT count(*) FROM r") == [(2,)]
    server.table("ALTER MATERIALIZED VIEW counts ADD COLUMN total AS sum(v)")
    server.table("INSERT INTO r (k, v) VALUES (3, 4)")
    for step in [lambda: None, lambda: server.table("REFRESH MATERIALIZED VIEW counts"), lambda: crash(server)]:
        step()
        assert server.rows("SELECT k, n, highest FROM counts ORDER BY k") == [(1, 1, 10), (2, 2, 20), (3, 2, 4)]
        assert server.rows("SELECT total FROM counts WHERE k <> 2 ORDER BY k") == [(None,), (7,)]


def test_every_write_path_gives_one_result(start_server, request, tmp_path):
    server = start_server("--files", str(tmp_path))
    connection = server.connect()
    request.addfinalizer(connection.close)
    cursor = connection.cursor()
    request.addfinalizer(cursor.close)
    rows = pa.record_batch({"k": [n % 3 for n in range(20)], "v": range(20)})
    file = tmp_path / "rows.csv"
    file.write_text("k,v\n" + "".join(f"{k},{v}\n" for k, v in tuples(rows)))

    def by_source():
        server.table("CREATE SOURCE s INTO sourced WITH (connector = 'files', path = 'rows.csv', settle = '0')")
        eventually(lambda: status(server, "s")["rows"])

    paths = {
        "typed": lambda: server.table(f"INSERT INTO typed (k, v) VALUES {str(tuples(rows))[1:-1]}"),
        "selected": lambda: server.table("INSERT INTO selected (k, v) SELECT k, v FROM typed"),
        "prepared": lambda: cursor.executemany("INSERT INTO prepared (k, v) VALUES (?, ?)", rows),
        "bulk": lambda: cursor.adbc_ingest("bulk", rows, mode="append"),
        "put": lambda: server.commit_in_turn([("put", rows[:7]), ("put", rows[7:])]),
        "imported": lambda: server.command("import", "imported", file).check_returncode(),
        "sourced": by_source,
    }
    for name, write in paths.items():
        server.table(STREAM.replace(" r ", f" {name} "))
        server.table(f"CREATE MATERIALIZED VIEW {name}_totals AS {TOTALS.replace(' r ', f' {name} ')}")
        server.table(f"CREATE STREAM {name}_large AS SELECT k, v FROM {name} WHERE v > 17 EMIT CHANGES")
        write()
        assert sorted(server.rows(f"SELECT * FROM {name}_totals")) == [(0, 7, 63, 18), (1, 7, 70, 19), (2, 6, 57, 17)]
        assert sorted(server.rows(f"SELECT * FROM {name}_large")) == [(0, 18), (1, 19)]


@pytest.mark.parametrize("backfilled", [False, True])
def test_a_row_that_divides_by_zero_fails_the_read_until_it_is_corrected(server, backfilled):
    sql = "SELECT k, sum(1000 / v) AS total FROM r GROUP BY k"
    write = "INSERT INTO r (k, v) SELECT n % 10, n % 100 FROM generate_series(1, 1000) n"
    server.table(STREAM)
    for statement in sorted([f"CREATE MATERIALIZED VIEW shares AS {sql}", write], reverse=backfilled):
        server.table(statement)
    with pytest.raises(pa.ArrowException, match="division by zero"):
        server.table("SELECT * FROM shares")
    assert server.rows("SELECT total FROM shares WHERE k = 1") == [(10 * sum(1000 // v for v in range(1, 100, 10)),)]
    assert "division by zero" in str(server.rows("SELECT * FROM system.views"))
    server.table("UPDATE r SET v = 100 WHERE v = 0")
    assert len(same(server, "shares", sql)) == 10
    assert "division by zero" not in str(server.rows("SELECT * FROM system.views"))
