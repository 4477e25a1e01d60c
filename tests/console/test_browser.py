"""The console in Chromium."""

import random
import re
import signal
import socket
import subprocess
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.links import eventually
from tests.login import ADMIN_PASSWORD, guarded_server, log_in
from tests.server import BINARY, ticket

READINGS = "CREATE STREAM readings (ts TIMESTAMP, sensor INT, celsius DOUBLE) WITH (series = 'sensor')"
MARKUP = "<img src=x onerror=alert(1)>"


def test_the_editor_completes_names_and_marks_an_error_at_its_place(server, open_console):
    server.rows(READINGS)
    console = open_console(server)
    expect(console.page.get_by_role("button", name="readings")).to_be_visible()
    for typed, offered in (("TABLE read", "readings"), ("DELETE FROM readings WHERE cel", "celsius")):
        console.write(typed)
        console.editor.press("Control+Space")
        console.page.get_by_role("option", name=offered).click()
        expect(console.editor).to_have_text(re.compile(f" {offered}$"))

    console.run("SELECT '🌊🌊🌊🌊'; SELECT '🌊🌊', celcius FROM readings")
    expect(console.alert).to_contain_text("celsius")
    expect(console.page.locator(".cm-lintRange-error")).to_have_text("celcius")
    console.editor.press("Tab")
    expect(console.page.get_by_role("button", name="Run", exact=True)).to_be_focused()


def test_values_keep_every_digit_and_a_long_result_says_that_it_is_cut(console):
    big, exact = "9223372036854775807", "12345678901234567890.123456789012345678"
    console.run(f"SELECT {big} AS a, {exact} AS a, '[{big}]'::jsonb, NULL, '', true, 'NaN'::double")
    assert console.rows() == [[big, exact, f"[{big}]", "NULL", "", "true", "NaN"]]
    console.run("SELECT * FROM generate_series(1, 1000000000)")
    expect(console.status).to_have_text("50,000 rows · the result has more, which were not fetched")
    console.run("SELECT * FROM generate_series(1, 201) ORDER BY 1")
    console.press("Last")
    assert console.rows() == [["201"]]


def test_a_live_table_adds_up_to_the_plain_query(server, console):
    server.rows("CREATE TABLE t (k BIGINT PRIMARY KEY, v INT)")
    chance = random.Random(1)
    for query in ("SELECT k, v FROM t", "SELECT v FROM t", "SELECT count(*), min(k) FROM t"):
        console.subscribe(f"{query} EMIT CHANGES")
        for step in range(30):
            # As doubles, these keys would be one.
            key = 2**62 + chance.randrange(12)
            if step % 3 == 2:
                server.rows("DELETE FROM t WHERE k = ?", key)
            else:
                upsert = "INSERT INTO t VALUES (?, ?) ON CONFLICT (k) DO UPDATE SET v = excluded.v"
                server.rows(upsert, key, chance.randrange(3))
        expected = [[str(value) for value in row] for row in server.rows(query)]
        assert expected
        console.comes_to_hold(expected)
    eventually(lambda: len(server.rows("TABLE system.subscriptions")) == 1)
    console.page.close()
    eventually(lambda: server.rows("TABLE system.subscriptions") == [])


def test_a_live_chart_and_the_bound_on_live_rows(server, console):
    server.rows(READINGS)
    console.subscribe("TABLE readings EMIT CHANGES")
    console.press("Chart")
    server.rows("INSERT INTO readings VALUES ('2026-03-01 10:00', 1, 20.5), ('2026-03-01 10:00', 2, 'NaN')")
    expect(console.page.locator(".u-label")).to_have_text(["UTC", "sensor 1", "sensor 2"])
    expect(console.page.get_by_text("Not drawn: 1 value")).to_be_visible()
    server.rows("INSERT INTO readings VALUES ('2026-03-01 10:20:00.25', 1, 21.125)")
    expect(console.status).to_have_text("3 rows")
    plot = console.page.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
    expect(console.page.locator(".u-value")).to_have_text(["2026-03-01 10:20:00.250", "21.125", "–"])  # noqa: RUF001

    console.press("Table")
    server.rows("INSERT INTO readings SELECT '2026-03-02', 3, n FROM generate_series(1, 50007) AS g (n)")
    server.rows("INSERT INTO readings VALUES ('2026-03-03', 4, 0.5)")
    expect(console.status).to_have_text("50,000 rows · 11 older rows let go")
    assert console.rows()[0] == ["2026-03-03 00:00:00", "4", "0.5"]
    console.press("Stop")
    eventually(lambda: server.rows("TABLE system.subscriptions") == [])


def test_the_topology_shows_rates_and_errors(tmp_path, start_server, open_console):
    (files := tmp_path / "files").mkdir()
    server = start_server("--files", files)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server.rows(f"""{READINGS}; CREATE SCHEMA other; CREATE TABLE other.readings (a INT);
            CREATE SOURCE feed INTO readings WITH (connector = 'files', path = '{files}/*.csv');
            CREATE MATERIALIZED VIEW hottest AS SELECT sensor, max(celsius) FROM readings GROUP BY 1;
            CREATE SINK pager FROM hottest WITH (connector = 'http', url = 'http://127.0.0.1:{deaf.getsockname()[1]}')""")
        console = open_console(server)
        console.subscribe("TABLE hottest EMIT CHANGES")
        console.go("Topology")
        expect(console.page.locator(".edge")).to_have_count(4)
        expect(console.node("readings")).to_contain_text("0 rows/s")
        (files / "a.csv").write_text("ts,sensor,celsius\n2026-03-01 10:00,1,20\nnever,2,21\n")
        expect(console.node("feed")).to_contain_text("1 message rejected")
        expect(console.node("readings")).not_to_contain_text(re.compile(r"\b0 rows/s"))
        expect(console.node("pager")).to_contain_text("connection refused")
    lefts = [console.node(name).bounding_box()["x"] for name in ("feed", "readings", "hottest", "pager")]
    assert lefts == sorted(set(lefts))
    expect(console.page.locator(".alone strong")).to_have_text("other.readings")
    console.page.locator(".node.subscriber").press("Enter")
    expect(console.page.get_by_role("region", name="Details")).to_contain_text("TABLE hottest EMIT CHANGES")
    crowd = [server.client.do_get(ticket("TABLE readings EMIT CHANGES")) for _ in range(5)]
    expect(console.node("5 subscribers")).to_be_visible()
    for feed in crowd:
        feed.cancel()


def test_tiers_plans_and_cancelling(server, console):
    server.rows("CREATE TABLE t AS SELECT * FROM generate_series(1, 1500); CHECKPOINT; INSERT INTO t VALUES (0)")
    console.subscribe("SELECT count(*) FROM t EMIT CHANGES")
    console.go("Tables")
    figures = console.page.get_by_role("row").filter(has=console.page.get_by_role("rowheader")).get_by_role("cell")
    tiers = [re.compile(rf"^{rows}\s+[\d.]+ (Ki)?B$") for rows in ("1,501", "1", "1,500", "0", "1,500")]
    expect(figures).to_contain_text(tiers, use_inner_text=True)

    console.go("Queries")
    running = console.page.get_by_role("article").filter(has_text="EMIT CHANGES")
    running.get_by_text("Plan").click()
    [(plan,)] = server.rows("SELECT plan FROM system.queries WHERE kind = 'subscription'")
    expect(running.locator("details pre")).to_have_text(plan)
    running.get_by_role("button", name="Cancel").click()
    expect(console.page.get_by_text("Nothing is running.")).to_be_visible()
    console.go("SQL")
    expect(console.alert).to_contain_text("cancel_query")


def test_names_values_and_errors_stay_text(server, open_console):
    name = f'"{MARKUP}""; --"'
    server.rows(f"CREATE TABLE {name} (ts TIMESTAMP, {name} TEXT, v INT)")
    server.rows(f"INSERT INTO {name} VALUES ('2026-03-01', ?, 1)", MARKUP)
    console = open_console(server)

    def shows_text(where):
        expect(console.page.locator(where).filter(has_text=MARKUP).first).to_be_visible()
        expect(console.page.locator("main img")).to_have_count(0)

    console.page.get_by_role("button", name=MARKUP).click()
    shows_text("td")
    shows_text("th")
    console.press("Chart")
    shows_text(".u-label")
    console.run(f"SELECT '{MARKUP}'::int")
    shows_text(".error")
    console.subscribe(f"TABLE {name} EMIT CHANGES")
    for panel, where in (("Topology", ".node"), ("Tables", ".tables th"), ("Queries", "pre")):
        console.go(panel)
        shows_text(where)


def test_a_user_logs_in_and_sees_only_what_is_granted(tmp_path, request, open_console):
    server = guarded_server(tmp_path / "data")
    request.addfinalizer(server.stop)
    admin = log_in(server, "admin")
    admin.rows("""CREATE TABLE open (a INT); CREATE TABLE secret (a INT);
        CREATE USER bob; GRANT SELECT ON open TO bob""")
    [token] = admin.column("CREATE TOKEN browser FOR bob")
    console = open_console(server)
    console.log_in("admin", "wrong")
    expect(console.alert).to_contain_text("password")
    console.log_in("admin", ADMIN_PASSWORD)
    console.run("TABLE secret")
    console.page.reload()
    expect(console.editor).to_have_text("TABLE secret")
    console.press("Log out")

    console.log_in("", token)
    expect(console.editor).not_to_contain_text("secret")
    console.run("TABLE secret")
    expect(console.alert).to_contain_text("permission denied")
    for panel, names in (("Topology", ".node strong"), ("Tables", ".tables tbody th")):
        console.go(panel)
        expect(console.page.locator(names)).to_have_text([re.compile("^open")])
    admin.rows("DROP TOKEN browser")
    expect(console.page.get_by_role("button", name="Log in")).to_be_visible()


def test_the_demo_points_to_a_console_with_live_rows(tmp_path, open_console):
    with subprocess.Popen([BINARY, "demo", "--console"], stdout=subprocess.PIPE, env={"TMPDIR": tmp_path}) as demo:
        assert demo.stdout
        try:
            lines = (line.decode().strip() for line in demo.stdout)
            [url] = re.findall(r"http://\S+", next(line for line in lines if line.startswith("The console")))
            console = open_console(SimpleNamespace(http_url=url))
            console.subscribe(next(line for line in lines if line))
            console.press("Chart")
            expect(console.page.locator(".u-label")).to_have_text(["UTC", "sensor 0", "sensor 1", "sensor 2"])
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(timeout=60) == 0
    assert not list(tmp_path.iterdir())
