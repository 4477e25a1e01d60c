"""Gap fill and frames take their ranges from bound parameters."""

from datetime import datetime, timedelta


def minute(number):
    return datetime(2024, 1, 1, 16, number)


def test_range_and_carried_value_come_from_parameters(cursor):
    cursor.execute("CREATE STREAM readings (ts TIMESTAMP, sid INT, val DOUBLE) WITH (series = 'sid')")
    cursor.executemany(
        "INSERT INTO readings VALUES (?, 1, ?)", [(minute(9), 5.0), (minute(16), 2.0), (minute(26), 4.0)]
    )
    sql = """
        SELECT time_bucket_gapfill($3, ts) AS t, interpolate(avg(val)),
               locf(avg(val), (SELECT last(val, ts) FROM readings p WHERE p.sid = r.sid AND p.ts < $1))
        FROM readings r WHERE ts >= $1 AND ts < $2 GROUP BY t, sid ORDER BY t"""
    filled = [(minute(10), None, 5), (minute(15), 2, 2), (minute(20), 3, 2), (minute(25), 4, 4), (minute(30), None, 4)]
    for finish, buckets in ((30, 4), (31, 5)):
        cursor.execute(sql, (minute(10), minute(finish), "5 minutes"))
        assert cursor.fetchall() == filled[:buckets]

    for minutes, sums in ((7, [5, 7, 4]), (10, [5, 7, 6])):
        sql = "SELECT sum(val) OVER (ORDER BY ts RANGE ? PRECEDING) FROM readings ORDER BY ts"
        cursor.execute(sql, (timedelta(minutes=minutes),))
        assert [total for (total,) in cursor.fetchall()] == sums
