"""COPY in both directions, beside PostgreSQL."""

import random

import psycopg
import pytest


def copy_in(connection, sql, data, piece=1 << 16):
    with connection.cursor() as cursor:
        with cursor.copy(sql) as copy:
            for at in range(0, len(data), piece):
                copy.write(data[at : at + piece])
        return cursor.rowcount


def copy_out(connection, sql):
    with connection.cursor().copy(sql) as copy:
        return b"".join(map(bytes, copy))


def test_awkward_text_across_chunks(pg, postgres):
    generator = random.Random(1)
    pieces = ["a", "é", " ", ",", ";", "|", '"', "'", "\\", "\\N", "\\.", "\n", "\r", "\r\n", "\t", "\b", "nil"]
    texts = [None, *("".join(generator.choices(pieces, k=generator.randrange(5))) for _ in range(500))]
    rows = [(n, generator.choice(texts), generator.choice(texts)) for n in range(20_000)]
    rows.append((len(rows), '"\n\\' * 200_000, ""))
    for connection in (pg, postgres):
        connection.execute("CREATE TABLE t (n INT, a TEXT, b TEXT)")
    with postgres.cursor().copy("COPY t FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    for options in [
        "",
        "(DELIMITER '|', NULL 'nil', HEADER)",
        "CSV HEADER",
        "(FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\\', NULL 'nil')",
        "BINARY",
    ]:
        sql = f"COPY (TABLE t ORDER BY n) TO STDOUT {options}"
        data = copy_out(postgres, sql)
        pg.execute("TRUNCATE t")
        assert copy_in(pg, f"COPY t FROM STDIN {options}", data, generator.randrange(500, 5000)) == len(rows)
        assert copy_out(pg, sql) == data, options


def test_options_and_spellings_read_as_in_postgres(pg, postgres):
    for connection in (pg, postgres):
        connection.execute("""CREATE TABLE t (a TEXT, "B" TEXT, c INT DEFAULT 7)""")
    for options, data in [
        ("", b"\\101\\x42\\x4g\\xz\\q\\\n\t\\303\\251\r\n".replace(b"\r", b"")),
        ("", b"a\t\\N\r\n\\\\N\tb\\tc\r\n\\.\r\n"),
        ("", b"no\tline end"),
        ("", b""),
        ("(FORMAT csv)", b'a"b,c"d,""\r\n,"x""y"\r\n'),
        ("(FORMAT csv, HEADER match, FREEZE off, ENCODING 'UTF8')", b'a,"B"\n1,2\n'),
        ('(FORMAT csv, FORCE_NOT_NULL (a), FORCE_NULL ("B"))', b',""\n"",\n'),
        ("(FORMAT csv)", b'"",\n"a,b longer than a word",c\n"a""b","c"\n"a\nb",""\n"a"b,"c"\n'),
        ("(FORMAT csv, FORCE_NULL *)", b'"",""\n'),
    ]:
        seen = []
        for connection in (pg, postgres):
            connection.execute("TRUNCATE t")
            count = copy_in(connection, f'COPY t (a, "B") FROM STDIN {options}', data, 1)
            out = copy_out(connection, 'COPY public.t (c, "B", a) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (c, a))')
            seen.append((count, sorted(out.splitlines())))
        assert seen[0] == seen[1], data


def test_a_file_as_an_editor_saves_it(pg):
    pg.execute("CREATE TABLE t (k INT, v TEXT)")
    copy_in(pg, "COPY t FROM STDIN CSV", "\ufeff1,a\r\n\r\n2,b\r\n\\.\r\n".encode())
    assert copy_out(pg, "COPY (DELETE FROM t RETURNING *) TO STDOUT") == b"1\ta\n2\tb\n"


def test_a_bad_row_is_named_and_nothing_is_stored(pg):
    pg.execute("CREATE TABLE t (k INT PRIMARY KEY CHECK (k >= 0), v VARCHAR(3))")
    good = b"".join(b"%d,a\n" % k for k in range(50_000))
    binary = b"PGCOPY\n\xff\r\n\0" + bytes(8)
    for options, data, cause in [
        ("CSV", good + b"x,a\n" + good, 'row 50001, column "k": invalid input syntax for type integer: "x"'),
        ("CSV", good + b"50000,long\n", 'row 50001, column "v": value "long" is too long'),
        ("CSV", good + b"-1,a\n", 'row 50001, column "k" = -1: violates check'),
        ("CSV", good + b"5,a\n", "row 50001"),
        ("CSV", b"1;a\n", "row 1: there are 1 values for 2 columns"),
        ("CSV", b'1,a\n2,"b\n', "row 2: a quoted value is never closed"),
        ("CSV", b"1,\xe9\n", 'row 1, column "v": .* is not UTF-8'),
        ("CSV", b"1,a\r2,b\r", "a carriage return stands alone"),
        ("CSV", b'1,"a"\r2,b\n', "a carriage return stands alone"),
        ("", b"1\t\\ta\r2\tb\n", "a carriage return stands alone"),
        ("(FORMAT csv, HEADER match)", b"k,w\n", 'has "w" in place of "v"'),
        ("", b"1\t\\351\n", "is not UTF-8"),
        ("", b"1\ta\n\\.\n2\tb\n", "row 2: .* must be alone on the last line"),
        ("", b"1\ta\\", "ends with a backslash"),
        ("BINARY", b"1,a\n", "header of the binary format"),
        ("BINARY", binary + b"\0\2\0\0\0\4\0", "row 1: the data ends within the row"),
        ("BINARY", binary + b"\0\2\0\0\0\1\0\xff\xff\xff\xff", 'row 1, column "k": .* binary form'),
        ("BINARY", binary + b"\xff\xff\0\2", "more follows"),
    ]:
        with pytest.raises(psycopg.DatabaseError, match=cause):
            copy_in(pg, f"COPY t FROM STDIN {options}", data)

    def give_up():
        with pg.cursor().copy("COPY t FROM STDIN CSV") as copy:
            copy.write(good)
            raise KeyError

    with pytest.raises(KeyError):
        give_up()
    assert pg.execute("SELECT count(*) FROM t").fetchall() == [(0,)]


def test_what_is_not_built_is_refused_by_name(pg):
    pg.execute("CREATE TABLE t (k INT); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    for sql, cause in {
        "COPY t FROM 'rows.csv'": "a file or a program",
        "COPY t TO PROGRAM 'true'": "a file or a program",
        "COPY t FROM STDIN WHERE k > 0": "WHERE",
        "COPY t FROM STDIN (ON_ERROR ignore)": "ON_ERROR",
        "COPY t FROM STDIN (ENCODING 'LATIN1')": "ENCODING",
        "COPY t FROM STDIN (QUOTE 'x')": "QUOTE of COPY FROM in the format text",
        "COPY t FROM STDIN (DELIMITER 'ab')": "one ASCII character",
        "COPY t FROM STDIN (FORMAT csv, FORCE_NULL (z))": '"z"',
        "COPY t (k, k) FROM STDIN": "more than once",
        "COPY t (z) TO STDOUT": '"z"',
        "COPY v FROM STDIN": "cannot be written",
        "COPY (TRUNCATE t) TO STDOUT": "TRUNCATE TABLE cannot be a part of COPY",
        "COPY (DELETE FROM t) TO STDOUT": "RETURNING",
    }.items():
        with pytest.raises(psycopg.DatabaseError, match=cause):
            pg.execute(sql)


def test_a_file_that_would_load_as_other_rows_is_refused(pg):
    pg.execute("CREATE TABLE t (a TEXT, b TEXT)")
    for form, data, cause in [
        ("csv", "a,b\nc,d".encode("utf-16-le"), "UTF-16"),
        ("csv", "a,b\nc,d\n".encode("utf-16"), "UTF-16"),
        ("text", b"a\\0b\tc\n", "zero byte"),
        ("csv", b'a,b\n5" pipe,c\n6" pipe,d\n', "row 2: a quote opens within a value"),
    ]:
        with pytest.raises(psycopg.DataError, match=cause):
            copy_in(pg, f"COPY t FROM STDIN (FORMAT {form})", data)
    copy_in(pg, "COPY t FROM STDIN CSV HEADER", b'\r\na,b\r\nx"y"z, "two\nlines"\r\n')
    assert pg.execute("TABLE t").fetchall() == [("xyz", " two\nlines")]
