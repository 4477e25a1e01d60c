"""Each type's OID, modifier and bytes, in both formats and both directions, are PostgreSQL's."""

import random
from decimal import Decimal

import psycopg
import pytest
from psycopg import pq

RANDOM = random.Random(1)
VALUES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["1.5", "-0", "NaN", "Infinity", "1e-40", "3.4e38"],
    "double precision": ["0.1", "-Infinity", "NaN", "1e15", "5e-324"],
    "numeric(10,2)": ["0", "-0.01", "10000", "12345678.9", "0.5"],
    "numeric(38,0)": ["9" * 38, "-1" + "0" * 37, "0"],
    "numeric(38,38)": ["0." + "0" * 37 + "1", "-0." + "9" * 38],
    "numeric(30,11)": [f"{RANDOM.randrange(-(10**n), 10**n)}e{RANDOM.randrange(-11, 7)}" for n in [*range(1, 13)] * 5],
    "text": ["", "naïve 日本 😀", 'a "b", {c} \\ \t\n', "NULL"],
    "varchar(5)": ["äöü"],
    "bytea": ["", "\\x00ff5c"],
    "date": ["2000-01-01", "1969-12-31", "0044-03-15 BC", "9999-12-31"],
    "time": ["00:00", "24:00", "12:34:56.000789"],
    "timestamp": ["1999-12-31 23:59:59.999999", "2262-05-01", "0001-01-01 BC"],
    "timestamptz": ["2024-03-31 01:30:00.5+00", "1900-01-01 00:00+05:30"],
    "interval": ["0", "1 year 2 mons -3 days 04:05:06.7", "-1 microsecond"],
    "uuid": ["00000000-0000-0000-0000-000000000001", "ffeeddcc-bbaa-9988-7766-554433221100"],
    "json": ['{"b": 1,  "a": [null]}'],
    "jsonb": ['{"b": 1.50,  "a": ["ü"]}', "null"],
}


def raw(connection, sql, result_format=0, params=None, oids=None, formats=None):
    result = connection.pgconn.exec_params(sql.encode(), params, oids, formats, result_format)
    assert result.status in (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK), (sql, result.error_message)
    columns = range(result.nfields)
    rows = [[result.get_value(row, i) for i in columns] for row in range(result.ntuples)]
    return [(result.ftype(i), result.fmod(i), result.fsize(i)) for i in columns], rows


def copied(connection, sql):
    with connection.cursor().copy(sql) as copy:
        return [bytes(data) for data in copy]


def test_bytes_are_those_of_postgres(pg, postgres):
    select = "SELECT v, list FROM t ORDER BY n"
    for name, values in VALUES.items():
        for connection in (pg, postgres):
            connection.execute("SET TIME ZONE 'Europe/Berlin'; DROP TABLE IF EXISTS t")
            connection.execute(f"CREATE TABLE t (n INT, v {name}, list {name}[])")
        for n, value in enumerate([*values, None]):
            postgres.execute("INSERT INTO t VALUES (%s, %s, '{}')", [n, value])
        postgres.execute("UPDATE t SET list = (SELECT array_agg(v) FROM t) WHERE n = 0")
        expected = [raw(postgres, select, form) for form in (0, 1)]
        for form, (columns, rows) in enumerate(expected):
            for oids in (None, [column[0] for column in columns]):
                pg.execute("TRUNCATE t")
                for n, row in enumerate(rows):
                    raw(pg, f"INSERT INTO t VALUES ({n}, $1, $2)", 0, row, oids, [form, form])
                assert [raw(pg, select, form) for form in (0, 1)] == expected, (name, form, oids)
        for word in ("text", "csv", "binary"):
            sql = f"COPY (SELECT * FROM t ORDER BY n) TO STDOUT (FORMAT {word})"
            data = copied(postgres, sql)
            pg.execute("TRUNCATE t")
            with pg.cursor().copy(f"COPY t FROM STDIN (FORMAT {word})") as copy:
                copy.write(b"".join(data))
            assert copied(pg, sql) == data, (name, word)


def test_parameters_are_inferred_as_in_postgres(pg, postgres):
    def inferred(connection, sql):
        connection.pgconn.prepare(b"", sql.encode())
        described = connection.pgconn.describe_prepared(b"")
        return [described.param_type(i) for i in range(described.nparams)]

    for connection in (pg, postgres):
        connection.execute("CREATE TABLE t (i INT, b BIGINT, n NUMERIC(10,2), ts TIMESTAMPTZ, u UUID, j JSONB, s TEXT)")
    for sql in [
        "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7)",
        "SELECT $1::smallint, $2 FROM t WHERE b = ANY($3) AND ts > $4 AND s LIKE $5 LIMIT $6",
        "UPDATE t SET n = n + $1 WHERE u = $2",
    ]:
        assert inferred(pg, sql) == inferred(postgres, sql), sql


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_a_numeric_parameter_keeps_all_its_digits(pg, mark):
    for text in ["1.50", "-0.000000000000000000001", "123456789012345678901234567890.12345678", "0"]:
        assert f"{pg.execute(f'SELECT {mark}', [Decimal(text)]).fetchall()[0][0]:f}" == text
    numbers = [Decimal("1e-20"), Decimal("1e10"), None]
    assert pg.execute(f"SELECT {mark}", [numbers]).fetchall() == [(numbers,)]
    with pytest.raises(psycopg.errors.NumericValueOutOfRange, match="more than 38 digits"):
        pg.execute(f"SELECT {mark}", [Decimal("1e-50")])
    with pytest.raises(psycopg.NotSupportedError, match="NaN"):
        pg.execute(f"SELECT {mark}", [Decimal("NaN")])


def test_nanoseconds_travel_as_text(pg):
    pg.execute("CREATE TABLE t (ts TIMESTAMP(9))")
    raw(pg, "INSERT INTO t VALUES ($1)", 0, [b"2000-01-01 00:00:00.000001234"])
    assert raw(pg, "TABLE t") == ([(1114, 9, 8)], [[b"2000-01-01 00:00:00.000001234"]])
    assert raw(pg, "TABLE t", 1)[1] == [[(1).to_bytes(8)]]


def test_a_binary_copy_drops_no_nanoseconds(pg):
    def copy(value):
        with pg.cursor().copy(f"COPY (SELECT {value}) TO STDOUT BINARY") as out:
            return b"".join(out)

    for form in ("{}", "ARRAY[NULL, {}]"):
        whole = "'1969-01-01 00:00:00.000001'"
        assert copy(form.format(f"{whole}::timestamp(9)")) == copy(form.format(f"{whole}::timestamp"))
        with pytest.raises(psycopg.DataError, match="has nanoseconds"):
            copy(form.format("'1969-01-01 00:00:00.000001002'::timestamp(9)"))


def test_bad_parameters_name_their_cause(pg):
    for oid, form, value, cause in [
        (23, 1, b"\0\0\1", "binary form of a value of type integer"),
        (23, 0, b"one", "invalid input syntax"),
        (25, 0, b"\xff", "not UTF-8"),
        (1114, 1, b"\x7f" + b"\xff" * 7, "infinity"),
        (1083, 1, b"\x7f" * 8, "out of range"),
        (3802, 1, b"\x01{", "JSON"),
        (1700, 1, bytes.fromhex("0001 0000 0000 0000 ffff"), "binary form"),
        (1007, 1, bytes.fromhex("00000001 00000000 00000017 7fffffff 00000001"), "binary form"),
        (1007, 1, bytes.fromhex("00000002 00000000 00000017"), "several dimensions"),
        (600, 0, b"(1,2)", "OID 600"),
    ]:
        error = pg.pgconn.exec_params(b"SELECT $1", [value], [oid], [form]).error_message.decode()
        assert "parameter $1" in error
        assert cause.lower() in error.lower()
