"""After random changes and crashes, Freshet, Spark, PyIceberg and DuckDB give the rows of a model."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests.lake_readers import counted, duckdb_on, pyiceberg_on, spark_on
from tests.oracle import new_duckdb

LONG = bool(os.environ.get("FRESHET_TEST_LONG"))
COLUMNS = "k INT, ts TIMESTAMP, site TEXT, x DOUBLE, price NUMERIC(9,2)"
# Each is Freshet's statement and the model's key.
SHAPES = [
    (f"CREATE STREAM t0 ({COLUMNS}) WITH (time = 'ts', series = 'site', hot = '0', lake_lag = '0')", ""),
    (
        f"CREATE TABLE t0 ({COLUMNS}, PRIMARY KEY (k, ts)) WITH (on_conflict = 'replace', hot = '0')",
        ", PRIMARY KEY (k, ts)",
    ),
    (
        f"CREATE TABLE t0 ({COLUMNS}, PRIMARY KEY (k)) WITH (on_conflict = 'replace', lake_lag = '0')",
        ", PRIMARY KEY (k)",
    ),
]


class History:
    """One table, changed alike in Freshet and in a DuckDB that has no lake."""

    def __init__(self, server, seed):
        self.server, self.rng, self.model = server, random.Random(seed), new_duckdb()
        create, self.key = SHAPES[seed % len(SHAPES)]
        self.name, self.extras, self.changes = "t0", [], 0
        server.table(create)
        self.model.execute(f"CREATE TABLE t0 ({COLUMNS}{self.key})")

    def run(self, sql):
        self.server.table(sql)
        self.model.execute(sql.replace("INSERT", "INSERT OR REPLACE") if self.key else sql)

    def insert(self):
        def row(k):
            when = datetime(2024, 1, 1) + timedelta(hours=k % 80, microseconds=k)
            site = self.rng.choice(["'a'", "'Zürich'", "''", "NULL"])
            x = self.rng.choice(["NULL", "CAST('NaN' AS DOUBLE)", k / 8, k / 8, -k / 4])
            extras = [str(self.rng.randrange(9)) for _ in self.extras]
            return f"({', '.join([str(k), repr(str(when)), site, str(x), str(self.rng.randrange(999) / 4), *extras])})"

        self.run(f"INSERT INTO {self.name} VALUES {', '.join(map(row, self.rng.sample(range(400), 60)))}")

    def condition(self):
        some = self.rng.randrange(7)
        return self.rng.choice([f"k % 7 = {some}", f"x > {45 + some}", f"site = 'a' AND k < {40 * some}"])

    def delete(self):
        self.run(f"DELETE FROM {self.name} WHERE {self.condition()}")

    def update(self):
        self.run(f"UPDATE {self.name} SET price = price + 1 WHERE {self.condition()}")

    def truncate(self):
        self.run(f"TRUNCATE {self.name}")
        self.insert()

    def rename(self):
        self.run(f"ALTER TABLE {self.name} RENAME TO t{self.changes}")
        self.name = f"t{self.changes}"

    def alter(self):
        alter, new = f"ALTER TABLE {self.name}", f"c{self.changes}"
        choice = self.rng.randrange(4 if self.extras else 2)
        if choice < 2:
            self.run(f"{alter} ADD COLUMN {new} INT {'DEFAULT 7' * choice}")
        elif choice == 2:
            self.run(f"{alter} RENAME COLUMN {self.extras.pop()} TO {new}")
        else:
            self.run(f"{alter} DROP COLUMN {self.extras.pop(0)}")
            return
        self.extras.append(new)

    def upkeep(self):
        self.server.table(self.rng.choice(["CHECKPOINT", "CHECKPOINT", "VACUUM", f"VACUUM (PURGE) {self.name}"]))

    def crash(self):
        with ThreadPoolExecutor() as pool:
            pool.submit(self.server.table, self.rng.choice(["CHECKPOINT", "VACUUM"]))
            time.sleep(self.rng.choice([0.003, 0.02, 0.1]) * self.rng.random())
            self.server.kill()
        self.server.start()

    def step(self):
        self.changes += 1
        steps = {self.insert: 8, self.delete: 3, self.update: 3, self.alter: 2, self.rename: 1, self.truncate: 0.3}
        self.rng.choices(list(steps), list(steps.values()))[0]()
        self.rng.choice([self.upkeep, self.crash, lambda: None])()


@pytest.mark.parametrize("place", ["local", "s3", "catalog"])
@pytest.mark.parametrize("round_", range(4 if LONG else 1))
def test_every_engine_agrees(request, start_server, spark, place, round_):
    seed = 4 * round_ + ["local", "s3", "catalog"].index(place)
    s3 = request.getfixturevalue("s3") if place != "local" else None
    catalog = request.getfixturevalue("reference_catalog") if place == "catalog" else None
    flags = ["--lake-prefix", f"h{seed}", *(["--lake-catalog", catalog.url] if catalog else [])]
    server = start_server(*flags, s3_url=s3 and s3.url)
    history = History(server, seed)
    for _ in range(3 if LONG else 1):
        for _ in range(16):
            history.step()
        server.table("CHECKPOINT")
        rows = history.model.table(history.name).to_arrow_table()
        expected, columns = counted(rows), ", ".join(rows.column_names)
        url, namespace = catalog.url if catalog else server.http_url, f"h{seed}_public"
        sql = f"SELECT {columns} FROM freshet.{namespace}.{history.name}"
        assert counted(server.table(f"SELECT * FROM {history.name}")) == expected
        assert counted(spark_on(spark, url, s3).sql(sql).toArrow()) == expected
        assert counted(duckdb_on(url, s3).sql(sql).to_arrow_table()) == expected
        pyiceberg = pyiceberg_on(url, s3)
        assert pyiceberg.list_tables(namespace) == [(namespace, history.name)]
        read = pyiceberg.load_table((namespace, history.name)).scan().to_arrow()
        assert counted(read.select(rows.column_names)) == expected
