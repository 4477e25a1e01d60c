"""freshet sql, on a terminal and in scripts."""

import json
import time

import pytest

from tests.commands.terminal import Terminal

PROMPT = ".*freshet> "


@pytest.fixture
def shell(server, tmp_path):
    with Terminal(tmp_path, "sql", "--server", server.flight_url) as terminal:
        terminal.type("", PROMPT)
        yield terminal


def test_lines_timing_and_history_that_outlives_the_shell(server, shell, tmp_path):
    shell.type("SELECT 6 * -- six\r", r"\.\.\. ")
    shell.type("7 AS n;\r", r"  n\r\n----\r\n 42\r\n\(1 row\)\r\nTook \d" + PROMPT)
    shell.type("CREATE USER u PASSWORD 'hush' nonsense;\r", "error" + PROMPT)
    assert shell.leave() == 0
    history = tmp_path / ".config" / "freshet" / "history"
    assert history.read_text() == "SELECT 6 * 7 AS n;\n"
    assert history.stat().st_mode & 0o077 == 0
    with Terminal(tmp_path, "sql", "--server", server.flight_url) as again:
        again.type("", PROMPT)
        again.type("\x1b[A\r", " 42\r\n")


def test_completion_of_tables_and_columns(server, shell):
    server.table("""CREATE TABLE rooms ("Room Name" TEXT, celsius INT); INSERT INTO rooms VALUES ('attic', 31)""")
    shell.type("SELECT cel\t", "celsius")
    shell.type(", room\t", '"Room Name"')
    shell.type(" FROM ro\t", "FROM rooms")
    shell.type(";\r", r"31 \| attic")


def test_ctrl_c_cancels_on_the_server(server, shell):
    def await_running(count):
        while server.rows("SELECT count(*) FROM system.queries WHERE query LIKE 'SELECT sum%'") != [(count,)]:
            time.sleep(0.02)

    shell.type("SELECT sum(a % 7) FROM generate_series(1, 1000000000000) AS t(a);\r", "\n")
    await_running(1)
    shell.type("\x03", "interrupted" + PROMPT)
    await_running(0)
    shell.type("SELECT 'still' || ' here';\r", "still here")


def test_a_keyed_push_query_redraws_and_another_scrolls(server, shell):
    server.table("CREATE TABLE t (k INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'one'), (2, 'two')")
    shell.type("SELECT * FROM t EMIT CHANGES;\r", r"\(2 rows, live\)")
    server.table("DELETE FROM t WHERE k = 1")
    picture = shell.type("", r"\(1 row, live\)")
    assert "\x1b[5A" in picture
    assert "two" in picture
    assert "one" not in picture
    server.table("INSERT INTO t SELECT k, repeat('x', 500) FROM generate_series(3, 101) AS s(k)")
    assert "x" * 120 not in shell.type("", "the first 8 of 100 rows")
    shell.type("\x03", "interrupted" + PROMPT)
    shell.type("SELECT count(*) FROM t EMIT CHANGES;\r", r" 100.*\(1 row, live\)")
    shell.type("\x03", "interrupted" + PROMPT)

    shell.type("SELECT v FROM t WHERE k < 3 EMIT CHANGES;\r", r"two \| insert")
    server.table("INSERT INTO t VALUES (1, 'uno')")
    assert "\x1b" not in shell.type("", r"uno \| insert")


@pytest.mark.parametrize("layout", ["table", "csv", "json"])
def test_text_cannot_drive_the_terminal(server, tmp_path, layout):
    text = "chr(27) || '[2J' || chr(155) || chr(8238)"
    sql = f"""SELECT {text} AS "a\x1b", ARRAY[{text}], 'end' || 'ing'; SELECT ({text})::int"""
    with Terminal(tmp_path, "sql", "--server", server.flight_url, "--format", layout, "-c", sql) as terminal:
        assert not set(terminal.type("", "ending.*error: .*\n")) & set("\x1b\x9b\u202e")


def test_a_script_fails_at_its_place(server, tmp_path):
    script = tmp_path / "report.sql"
    script.write_text("SELECT 1 AS n;\n\nSELECT 'é',\n\t2, nope;\nSELECT 3")
    outcome = server.command("sql", "--format", "json", "-f", script)
    assert outcome.returncode == 1
    assert json.loads(outcome.stdout) == {"n": 1}
    assert outcome.stderr.splitlines()[1:] == ["line 4:  2, nope;", "            ^"]
