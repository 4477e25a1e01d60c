"""Work that presses on the memory budget. Each round costs the same, however long the soak has run."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from bench.answers import WrongAnswer
from tests.server import Server

BUDGET = "256MiB"
KEYS = 200_000
GROUPS = 100_000
# Overwritten rows are kept for the lake and for cursors, so both are short here.
SCHEMA = f"""
    CREATE TABLE gauges (id INT PRIMARY KEY, round BIGINT)
        WITH (on_conflict = 'replace', lake_lag = '30 seconds', change_retention = '30 seconds');
    CREATE MATERIALIZED VIEW pairs WITH (lake_lag = '30 seconds', change_retention = '30 seconds') AS
        SELECT id % {GROUPS} AS pair, sum(round) AS total FROM gauges GROUP BY 1
"""
ROWS = 4_000_000
NUMBERS = f"(SELECT g::bigint * 7919 AS n FROM generate_series(1, {ROWS}) g)"
# A GROUP BY, a sort and a join, which spill when they run together. Each gives ROWS.
SPILLING = [
    f"SELECT sum(copies) FROM (SELECT count(*) AS copies FROM {NUMBERS} a GROUP BY n) counted",
    f"SELECT max(place) FROM (SELECT row_number() OVER (ORDER BY n % 1000003, n) AS place FROM {NUMBERS} a) placed",
    f"SELECT count(*) FROM {NUMBERS} a JOIN {NUMBERS} b USING (n)",
]
# It cannot spill, and takes memory until it is refused.
BOUNDLESS = "SELECT median(i) FROM generate_series(1::bigint, 1000000000000) AS endless (i)"


def is_refusal(error: Exception) -> bool:
    return "memory budget" in str(error)


class Pressure:
    """Overwrites every row of a table under a view with many groups, beside queries that outgrow memory."""

    def __init__(self) -> None:
        self.acknowledged = self.attempted = 0
        self.rounds = 0

    def press(self, server: Server) -> None:
        self.check(server)
        with ThreadPoolExecutor(len(SPILLING)) as pool:
            answers = pool.map(server.rows, SPILLING)
            self.attempted += 1
            server.table(f"INSERT INTO gauges SELECT g, ? FROM generate_series(1, {KEYS}) g", self.attempted)
            self.acknowledged = self.attempted
            if (got := list(answers)) != [[(ROWS,)]] * len(SPILLING):
                raise WrongAnswer(f"the queries that spill gave {got}")
        try:
            server.table(BOUNDLESS)
        except pa.ArrowException as error:
            if not is_refusal(error):
                raise
        self.rounds += 1

    def check(self, server: Server) -> None:
        """The table and its view must be wholly of one round, and that no older than the last acknowledged."""
        [got] = server.rows(
            "SELECT * FROM (SELECT count(*), min(round), max(round) FROM gauges) a,"
            " (SELECT count(*), min(total), max(total) FROM pairs) b"
        )
        stored = got[1] or 0
        total = stored * KEYS // GROUPS
        whole = (KEYS, stored, stored, GROUPS, total, total) if stored else (0, None, None) * 2
        if got != whole or not self.acknowledged <= stored <= self.attempted:
            raise WrongAnswer(f"after round {self.acknowledged}, the overwritten table and its view have {got}")
