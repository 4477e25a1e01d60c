"""A timeout ends each kind of operator in the midst of work that would take hours."""

import pytest
from adbc_driver_manager import Error

ENDLESS = "generate_series(1::bigint, 1000000000000) AS endless (i)"
FEW = "generate_series(1, 300000)"


def fetch(cursor, sql):
    cursor.execute(sql)
    return cursor.fetchall()


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT i FROM {ENDLESS} WHERE i < 0",
        f"SELECT i FROM {ENDLESS} OFFSET 999999999999",
        f"SELECT i FROM {ENDLESS} ORDER BY -i",
        f"SELECT i FROM {ENDLESS} ORDER BY -i LIMIT 1",
        f"SELECT i % 1000, count(*) FROM {ENDLESS} GROUP BY 1",
        f"SELECT rank() OVER (PARTITION BY i % 10 ORDER BY -i) FROM {ENDLESS}",
        f"SELECT DISTINCT ON (i % 10) i FROM {ENDLESS} ORDER BY i % 10, i DESC",
        f"SELECT count(*) FROM {FEW} AS a, {FEW} AS b, {FEW} AS c WHERE a + b + c < 0",
        f"SELECT count(*) FROM {FEW} AS a JOIN {FEW} AS b ON a % 2 = b % 2 AND a + b < 0",
        f"SELECT count(*) FROM {FEW} AS a WHERE EXISTS (SELECT FROM {FEW} AS b WHERE a + b < 0)",
        f"SELECT i FROM {ENDLESS} EXCEPT SELECT 1",
        "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT -i FROM r) SELECT count(*) FROM r",
        f"SELECT count(*) FROM (SELECT time_bucket_gapfill(1, a, 0, 1000000), a FROM {FEW} AS a GROUP BY 1, 2) AS f",
        # One search of one text, and many that make one batch.
        "SELECT repeat('a', 20000000) ~ 'a{999}a{999}a{999}a{999}a{999}a{999}b'",
        f"SELECT count(*) FROM {FEW} AS a WHERE repeat('a', 50000) || a ~ 'a{{999}}a{{999}}a{{999}}a{{999}}b'",
        f"SELECT median(i) FROM {ENDLESS}",
    ],
)
def test_timeout_ends_the_query(cursor, sql):
    cursor.execute("SET statement_timeout = '150ms'")
    with pytest.raises(Error, match="timeout"):
        fetch(cursor, sql)
    assert fetch(cursor, "SELECT 1") == [(1,)]
