"""Runs docs/examples.md."""

import random
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.server import CHECKOUT
from tests.streaming.feed import Feed

PAGE = (CHECKOUT / "docs" / "examples.md").read_text()
*WORKED, CONSUMER = PAGE.split("\n## ")[1:]
BLOCK = re.compile(r"^```sql\n(?P<sql>.*?)^```|(?P<table>(?:^\|[^\n]*\n)+)", re.MULTILINE | re.DOTALL)


def as_text(rows):
    return [["NULL" if value is None else str(value) for value in row] for row in rows]


def follow(server, section):
    """Runs a section's SQL. Each table is the next step of its push query, or else its last result."""
    feed, checked = None, 0
    for block in BLOCK.finditer(section):
        for statement in (block["sql"] or "").split(";")[:-1]:
            if re.fullmatch(r"\s*SELECT.*EMIT CHANGES", statement, re.DOTALL):
                feed = Feed(server, statement)
            else:
                result = server.table(statement)
        if block["table"]:
            names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in block["table"].splitlines())
            if feed:
                assert (feed.schema.names[:-1], sorted(as_text(feed.step()))) == (names, rows)
            else:
                assert (result.schema.names, as_text(row.values() for row in result.to_pylist())) == (names, rows)
            checked += 1
    return checked


@pytest.mark.parametrize("section", WORKED, ids=lambda section: section.partition("\n")[0])
def test_an_example_gives_the_rows_that_it_shows(server, section):
    assert follow(server, section) == 2


def test_the_consumer_takes_each_order_once_through_crashes_on_both_sides(server, tmp_path):
    follow(server, CONSUMER)
    [program] = re.findall(r"```python\n(.*?)```", CONSUMER, re.DOTALL)
    chance, written = random.Random(1), 0

    def write():
        nonlocal written
        insert = "INSERT INTO orders (id, customer, cents) SELECT n, 1, 10000 * (n % 2) FROM generate_series(?, ?) n"
        server.table(insert, written, written + 99)
        written += 100

    def invoices():
        with closing(sqlite3.connect(tmp_path / "ledger.db", timeout=60)) as ledger:
            ready = ledger.execute("SELECT 1 FROM sqlite_schema WHERE name = 'invoices'").fetchone()
            return [number for (number,) in ledger.execute("SELECT id FROM invoices ORDER BY id")] if ready else []

    for victim in ["consumer", "server", "consumer", None]:
        write()
        source = program.replace("grpc://127.0.0.1:8815", server.flight_url)
        with subprocess.Popen([sys.executable, "-c", source], cwd=tmp_path) as consumer:
            try:
                while invoices()[-1:] != [written - 1]:
                    assert consumer.poll() is None
                    time.sleep(0.02)
                for _ in range(chance.randrange(5, 30) if victim else 0):
                    write()
                if victim == "server":
                    server.kill()
                    server.start()
            finally:
                consumer.kill()
    assert invoices() == list(range(1, written, 2))
