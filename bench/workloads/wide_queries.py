"""The queries of the wide workload, by the tables that they read.

Long results are reduced to one row. A parameter stands for the size of the run, in rows.
"""

from collections.abc import Iterable

import numpy as np

from bench.data import wide
from bench.query import Query

LIST_ITEMS = 5_000


def reduced(rows: str) -> Query:
    """Counts the rows of a query, and sums its column `m`."""
    return Query(f"SELECT count(*), count(m), sum(m) FROM ({rows}) AS reduced")


def page(columns: str, table: str, keys: str, part: int) -> Query:
    """The twenty rows that follow the first half, quarter or other part of an order."""
    return Query(f"SELECT {columns} FROM {table} ORDER BY {keys} LIMIT 20 OFFSET ? / {part}", ordered=True)


def in_order(table: str, keys: str) -> Query:
    """Skipping some rows keeps an optimizer from dropping the sort."""
    return reduced(f"SELECT id AS m FROM {table} ORDER BY {keys}, id OFFSET 1000")


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(repr, items))


NULLS = {
    "null-aggregates": Query(
        "SELECT count(half), sum(half), min(rare), max(rare), avg(amount), stddev(half), max(note), sum(never)"
        " FROM sparse WHERE id % 7 > 0"
    ),
    "null-arithmetic": Query(
        "SELECT sum(half * 2 + rare), sum(amount / (kind + 1.0::float8)), sum(amount + kind) FROM sparse"
    ),
    "null-filter": reduced("SELECT amount AS m FROM sparse WHERE (half > 500 OR rare IS NULL) AND kind IS NOT NULL"),
    "null-logic": reduced(
        "SELECT amount AS m FROM sparse WHERE (half > rare) IS NOT TRUE AND kind IS DISTINCT FROM amount"
    ),
    "coalesce": Query("SELECT sum(coalesce(rare, half, amount, 0)), max(coalesce(note, 'none')) FROM sparse"),
    "null-case": Query(
        "SELECT sum(CASE WHEN half IS NULL THEN rare WHEN kind > 50 THEN half END), sum(greatest(half, rare))"
        " FROM sparse"
    ),
    "null-groups": Query("SELECT kind, count(rare), sum(half), min(amount), avg(rare) FROM sparse GROUP BY kind"),
    "null-keys": reduced("SELECT sum(amount) AS m FROM sparse GROUP BY owner, kind, note"),
    "null-distinct": Query("SELECT count(DISTINCT owner), count(DISTINCT note), count(DISTINCT amount) FROM sparse"),
    "null-join": reduced("SELECT score AS m FROM sparse LEFT JOIN owners USING (owner)"),
    "null-safe-join": reduced("SELECT score AS m FROM sparse s JOIN owners o ON s.owner IS NOT DISTINCT FROM o.owner"),
    "null-sort": in_order("sparse", "rare NULLS FIRST, kind DESC NULLS LAST"),
    "null-top": Query("SELECT id FROM sparse ORDER BY rare NULLS FIRST, half NULLS LAST, id LIMIT 100", ordered=True),
    "null-window": reduced("SELECT avg(half) OVER (PARTITION BY kind ORDER BY id ROWS 100 PRECEDING) AS m FROM sparse"),
}

TEXTS = {
    "contains": reduced("SELECT id AS m FROM logs WHERE message LIKE '%kalo%'"),
    "contains-any-case": reduced(
        "SELECT id AS m FROM logs WHERE message ILIKE '%KALO%' OR agent ILIKE '%browser/17.%'"
    ),
    "prefix": reduced("SELECT id AS m FROM logs WHERE url LIKE 'https://www.example.com/catalog/b%'"),
    "text-equal": reduced(
        "SELECT id AS m FROM logs WHERE status <> '200' AND agent > 'Mozilla/5.0 (X11; Linux x86_64) F'"
    ),
    "extract": reduced("SELECT count(*) AS m FROM logs GROUP BY split_part(url, '/', 5), substring(message, 1, 2)"),
    "rewrite": Query("SELECT sum(length(replace(upper(message), ' ', '') || status)) FROM logs"),
    "regexp": reduced(
        "SELECT count(*) AS m FROM logs GROUP BY regexp_replace(url, '^[a-z]+://[^/]+/(\\w+)/.*$', '\\1')"
    ),
    "repeated-work": Query(
        f"SELECT {', '.join(f'count(nullif(strpos(lower(url), {letter!r}), 0))' for letter in 'bdfgk')} FROM logs"
    ),
    "text-extremes": Query("SELECT status, min(url), max(message), max(agent) FROM logs GROUP BY status"),
    "top-urls": Query("SELECT url, count(*) FROM logs GROUP BY url ORDER BY 2 DESC, 1 LIMIT 10", ordered=True),
    "long-keys": reduced("SELECT count(*) AS m FROM logs GROUP BY message"),
    "few-long-keys": Query("SELECT agent, status, count(*) FROM logs GROUP BY agent, status"),
    "distinct-urls": Query("SELECT status, count(DISTINCT url) FROM logs GROUP BY status"),
    "sort-urls": in_order("logs", "url"),
    "sort-messages": in_order("logs", "agent, message"),
    "top-messages": Query("SELECT * FROM logs ORDER BY message DESC, id LIMIT 10", ordered=True),
    "string-agg": reduced("SELECT length(string_agg(url, ',')) AS m FROM logs GROUP BY id % 1000"),
    "text-lag": reduced("SELECT length(lag(url) OVER (PARTITION BY agent ORDER BY id)) AS m FROM logs"),
}

NAMES = [f"c{number}" for number in range(wide.COLUMNS)]
NUMBERS = [name for number, name in enumerate(NAMES) if number % 5 < 4]
COLUMNS = {
    "two-columns": Query("SELECT c4, sum(c497) FROM broad GROUP BY c4"),
    "one-whole-row": Query("SELECT * FROM broad WHERE id = 77"),
    "some-whole-rows": Query("SELECT * FROM broad WHERE c2 < 10"),
    "top-whole-rows": Query("SELECT * FROM broad ORDER BY c0 DESC, id LIMIT 10", ordered=True),
    "every-maximum": Query(f"SELECT {', '.join(f'max({name})' for name in NAMES)} FROM broad WHERE c2 > 100"),
    "every-sum-by": Query(f"SELECT c4, {', '.join(f'sum({name})' for name in NUMBERS)} FROM broad GROUP BY c4"),
    "sum-across": Query(f"SELECT sum({' + '.join(NUMBERS)}) FROM broad"),
    "every-condition": reduced(f"SELECT id AS m FROM broad WHERE {' AND '.join(f'{name} > 0' for name in NUMBERS)}"),
    "distinct-rows": Query("SELECT count(*) FROM (SELECT DISTINCT * FROM broad) AS different"),
    "join-whole-rows": Query("SELECT * FROM broad a JOIN broad b ON a.id = b.c2 WHERE b.c3 < 5"),
    "nested-stars": Query(f"SELECT sum(c0) FROM {'(SELECT * FROM ' * 10}broad{' WHERE c2 > 0) AS nested' * 10}"),
}


def framed(call: str, frame: str) -> Query:
    return reduced(f"SELECT {call} OVER (PARTITION BY sensor ORDER BY ts {frame}) AS m FROM readings")


SERIES = {
    "per-series": reduced("SELECT avg(val) AS m FROM readings GROUP BY sensor"),
    "per-series-hour": reduced("SELECT max(val) AS m FROM readings GROUP BY sensor, date_trunc('hour', ts)"),
    "per-minute": reduced("SELECT avg(val) AS m FROM readings GROUP BY date_trunc('minute', ts)"),
    "one-sensor": reduced("SELECT val AS m FROM readings WHERE sensor = 'sensor-0'"),
    "some-sensors": reduced("SELECT val AS m FROM readings WHERE sensor LIKE '%00'"),
    "listed-sensors": reduced(
        f"SELECT val AS m FROM readings WHERE sensor IN ({listed(f'sensor-{7 * n}' for n in range(LIST_ITEMS))})"
    ),
    "one-hour": reduced("SELECT val AS m FROM readings WHERE ts >= '2021-01-01 05:00' AND ts < '2021-01-01 06:00'"),
    "newest-rows": Query("SELECT * FROM readings ORDER BY ts DESC LIMIT 100", ordered=True),
    "newest-of-each": reduced("SELECT DISTINCT ON (sensor) val AS m FROM readings ORDER BY sensor, ts DESC"),
    "count-series": Query("SELECT count(DISTINCT sensor) FROM readings"),
    "changes": Query(
        "SELECT sum(abs(m)) FROM (SELECT val - lag(val) OVER (PARTITION BY sensor ORDER BY ts) AS m FROM readings) AS d"
    ),
    "range-day": framed("avg(val)", "RANGE INTERVAL '1 day' PRECEDING"),
    "rows-wide": framed("min(val)", "ROWS BETWEEN 50000 PRECEDING AND 50000 FOLLOWING"),
    "time-page": page("*", "readings", "ts", 2),
    "self-asof": reduced(
        "SELECT b.val AS m FROM readings a ASOF JOIN readings b ON a.sensor = b.sensor AND a.ts > b.ts"
    ),
}

KEYS = {
    "group-text": reduced("SELECT sum(amount) AS m FROM orders GROUP BY email"),
    "group-three": reduced("SELECT sum(amount) AS m FROM orders GROUP BY region, shop, account"),
    "distinct-five": reduced("SELECT DISTINCT email, region, shop, account, amount AS m FROM orders"),
    "some-distinct": Query("SELECT count(*) FROM (SELECT DISTINCT email FROM orders LIMIT 10) AS few"),
    "join-text": reduced("SELECT credit AS m FROM orders JOIN customers USING (email)"),
    "join-three": reduced("SELECT credit AS m FROM orders JOIN customers USING (region, shop, account)"),
    "semi-join-text": reduced(
        "SELECT credit AS m FROM customers WHERE email IN (SELECT email FROM orders WHERE amount < 100)"
    ),
    "except-text": reduced(
        "SELECT email, shop AS m FROM customers EXCEPT SELECT email, shop FROM orders WHERE amount < 100"
    ),
    "sort-three": in_order("orders", "region, shop DESC, email"),
    "rank-by-text": reduced("SELECT rank() OVER (PARTITION BY email, region ORDER BY price) AS m FROM orders"),
    "skewed-probe": reduced("SELECT credit AS m FROM orders o JOIN customers c ON o.buyer = c.customer"),
    "skewed-build": reduced("SELECT pages AS m FROM orders JOIN visits ON customer = visitor"),
    "skewed-both": reduced("SELECT pages AS m FROM orders FULL JOIN visits ON buyer = visitor"),
    "skewed-exists": reduced(
        "SELECT credit AS m FROM customers c"
        " WHERE EXISTS (SELECT 1 FROM orders WHERE buyer = c.customer AND amount > credit)"
    ),
    "skewed-window": reduced("SELECT sum(amount) OVER (PARTITION BY buyer ORDER BY id) AS m FROM orders"),
    "join-on-or": reduced(
        "SELECT pages AS m FROM visits JOIN (SELECT * FROM customers WHERE shop < 2) c"
        " ON visitor = customer OR account = visitor"
    ),
    "range-numbers": reduced(
        "SELECT sum(amount) OVER (ORDER BY price RANGE BETWEEN 100 PRECEDING AND 100 FOLLOWING) AS m FROM orders"
    ),
    "range-median": reduced(
        "SELECT median(price) OVER (PARTITION BY region ORDER BY id RANGE 10000 PRECEDING) AS m FROM orders"
    ),
    "shallow-page": page("*", "orders", "price, id", 100),
    "deep-page": page("*", "orders", "price, id", 2),
    "deep-text-page": page("id", "orders", "email, id", 4),
    "unordered-page": Query("SELECT count(email) FROM (SELECT email FROM orders LIMIT 20 OFFSET ? / 2) AS skipped"),
}

SOME = np.arange(LIST_ITEMS) * 3
NUMBER_LIST, TEXT_LIST = listed(wide.scattered(SOME).tolist()), listed(wide.emails(SOME).to_pylist())
LISTS = {
    "in-numbers": reduced(f"SELECT amount AS m FROM orders WHERE customer IN ({NUMBER_LIST})"),
    "not-in-numbers": reduced(f"SELECT amount AS m FROM orders WHERE customer NOT IN ({NUMBER_LIST})"),
    "in-texts": reduced(f"SELECT amount AS m FROM orders WHERE email IN ({TEXT_LIST})"),
    "in-as-value": reduced(f"SELECT CASE WHEN lower(email) IN ({TEXT_LIST}) THEN amount END AS m FROM orders"),
    "in-pairs": reduced(
        f"SELECT amount AS m FROM orders WHERE (shop, account) IN ({listed((n % 50, n // 7) for n in range(1_000))})"
    ),
    "not-in-pairs": reduced(
        "SELECT amount AS m FROM orders WHERE (shop + 1, lower(region))"
        f" NOT IN ({listed((n, f'region-{n % 20}') for n in range(300))})"
    ),
    "in-values": reduced(f"SELECT amount AS m FROM orders WHERE id IN (VALUES {', '.join(f'({n})' for n in SOME)})"),
    "any-array": reduced(f"SELECT amount AS m FROM orders WHERE customer = ANY (ARRAY[{NUMBER_LIST}])"),
    "many-ors": reduced(f"SELECT amount AS m FROM orders WHERE {' OR '.join(f'id = {n}' for n in SOME[:500])}"),
    "long-case": reduced(
        f"SELECT CASE amount {' '.join(f'WHEN {n} THEN {n % 7}' for n in SOME[:200])} END AS m FROM orders"
    ),
}

FLIGHTS = {
    "delays-by-carrier": Query(
        "SELECT name, count(*), avg(dep_delay), avg(arr_delay), count(*) FILTER (WHERE dep_time IS NULL)"
        " FROM flights JOIN airlines USING (carrier) GROUP BY name"
    ),
    "busiest-routes": Query(
        "SELECT origin, name, count(*), median(air_time) FROM flights JOIN airports ON dest = faa"
        " GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20",
        ordered=True,
    ),
    "planes-by-maker": Query(
        "SELECT manufacturer, count(DISTINCT tailnum), sum(distance), avg(seats)"
        " FROM flights LEFT JOIN planes USING (tailnum) GROUP BY 1"
    ),
    "unknown-planes": Query(
        "SELECT carrier, count(*) FROM flights f WHERE NOT EXISTS (SELECT 1 FROM planes p WHERE p.tailnum = f.tailnum)"
        " GROUP BY 1"
    ),
    "weather-that-hour": Query(
        "SELECT floor(visib), count(*), avg(dep_delay), covar_pop(wind_speed, dep_delay)"
        " FROM flights JOIN weather USING (origin, ts) GROUP BY 1"
    ),
    "weather-asof": Query(
        "SELECT precip > 0, count(*), avg(dep_delay) FROM flights f ASOF JOIN weather w"
        " ON f.origin = w.origin AND f.ts + f.minute * INTERVAL '1 minute' >= w.ts GROUP BY 1"
    ),
    "knock-on-delays": reduced(
        "SELECT lag(arr_delay) OVER (PARTITION BY tailnum ORDER BY ts, minute, carrier, flight, origin) AS m"
        " FROM flights"
    ),
    "worse-than-usual": reduced(
        "SELECT arr_delay AS m FROM flights f"
        " WHERE arr_delay > 60 + (SELECT avg(arr_delay) FROM flights g WHERE g.dest = f.dest AND g.month = f.month)"
    ),
    "worst-of-each-day": reduced(
        "SELECT dep_delay AS m FROM (SELECT dep_delay, rank() OVER (PARTITION BY date_trunc('day', ts)"
        " ORDER BY dep_delay DESC NULLS LAST) AS place FROM flights) AS placed WHERE place <= 3"
    ),
    "delay-cube": reduced("SELECT avg(arr_delay) AS m FROM flights GROUP BY CUBE (origin, carrier, month)"),
}
