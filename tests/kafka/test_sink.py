"""Writing a table's changes to a topic."""

import json
import random
import re
import shutil
from collections import defaultdict

import pytest


def values(broker, topic):
    return [json.loads(message.value()) for message in broker.committed(topic)]


def test_the_present_rows_and_then_changes_in_json_and_csv(pipes, server, broker):
    server.table("CREATE STREAM alarms (ts TIMESTAMP, note TEXT)")
    server.table("""INSERT INTO alarms VALUES ('2026-03-01 10:00', 'a, "b"')""")
    topic, csv_topic = broker.create_topic(), "made-by-the-sink"
    pipes.sink("alarms", topic, format="json")
    pipes.sink("alarms", csv_topic, "csv_out", format="csv")
    pipes.until(lambda: len(values(broker, topic)), 1)
    pipes.until(lambda: pipes.status("csv_out")["rows"], 1)
    server.table("INSERT INTO alarms VALUES ('2026-03-01 11:00', NULL)")
    pipes.until(lambda: len(values(broker, topic)), 2)
    first, second = values(broker, topic)
    cursor = second.pop("_cursor")
    assert first.pop("_cursor") < cursor
    assert first == {"ts": "2026-03-01T10:00:00", "note": 'a, "b"', "_op": "insert"}
    assert second == {"ts": "2026-03-01T11:00:00", "note": None, "_op": "insert"}
    pipes.until(lambda: str(cursor) in pipes.status("out")["position"])
    expected = [b'2026-03-01 10:00:00,"a, ""b""",insert', b"2026-03-01 11:00:00,,insert"]
    pipes.until(lambda: [m.value().rpartition(b",")[0] for m in broker.committed(csv_topic)], expected)


def test_a_key_stays_in_one_partition_and_the_topic_rebuilds_the_table(pipes, server, broker):
    for name in ["accounts", "mirror"]:
        server.table(f"CREATE TABLE {name} (total INT, bank TEXT, id INT, PRIMARY KEY (id, bank))")
    server.table("CREATE MATERIALIZED VIEW overall AS SELECT sum(total) AS total FROM accounts")
    topic, overall = broker.create_topic(4), broker.create_topic(4)
    pipes.sink("accounts", topic)
    pipes.sink("overall", overall, "overall_out")
    pipes.source("mirror", topic)
    draw = random.Random(1)
    for step in range(20):
        server.table(f"""INSERT INTO accounts SELECT {step}, 'b', n
            FROM generate_series({draw.randrange(9)}, 40, 3) g(n)
            ON CONFLICT (id, bank) DO UPDATE SET total = excluded.total""")
        server.table(f"DELETE FROM accounts WHERE id % 7 = {draw.randrange(7)}")
        if step % 5 == 4:
            pipes.until_rows("SELECT * FROM mirror ORDER BY id", server.rows("SELECT * FROM accounts ORDER BY id"))
    partitions = defaultdict(set)
    for message in broker.committed(topic):
        assert json.loads(message.key()) == {"id": json.loads(message.value())["id"], "bank": "b"}
        partitions[message.key()].add(message.partition())
    assert sorted({tuple(places) for places in partitions.values()}) == [(0,), (1,), (2,), (3,)]
    [(total,)] = server.rows("SELECT total FROM overall")
    pipes.until(lambda: values(broker, overall)[-1]["total"], total)
    assert len({message.partition() for message in broker.committed(overall)}) == 1


def test_a_message_that_is_too_large_pauses_and_commits_nothing(pipes, server, broker):
    server.table("CREATE STREAM notes (note TEXT)")
    server.table("INSERT INTO notes VALUES ('small'), (repeat('x', 5000)), ('last')")
    topic = broker.create_topic()
    pipes.sink("notes", topic, max_message_bytes="2000")
    pipes.until_error("paused", "max_message_bytes", "out")
    assert not values(broker, topic)
    server.table("ALTER SINK out SET (max_message_bytes = '10000')")
    server.table("ALTER SINK out RESUME")
    pipes.until(lambda: [len(row["note"]) for row in values(broker, topic)], [5, 5000, 4])


def test_a_sink_that_is_fenced_takes_over_again(pipes, server, broker):
    server.table("CREATE STREAM numbers (n INT)")
    topic, earlier = broker.create_topic(), broker.groups()
    pipes.sink("numbers", topic)
    server.table("INSERT INTO numbers VALUES (1)")
    pipes.until(lambda: len(values(broker, topic)), 1)
    [name] = broker.groups() - earlier
    rival = broker.producer({"transactional.id": name})
    rival.init_transactions()
    rival.begin_transaction()
    rival.produce(topic, '{"n": -1}')
    rival.flush()
    server.table("INSERT INTO numbers VALUES (2)")
    pipes.until(lambda: [row["n"] for row in values(broker, topic)], [1, 2])
    assert len(broker.committed(topic, "read_uncommitted")) == 3


@pytest.mark.parametrize("arrived", [True, False])
def test_a_step_in_doubt_goes_by_kafkas_cursor_and_pauses_if_that_has_expired(pipes, server, broker, arrived):
    """The broker refuses a step at its very end, which leaves the server as a crash there would."""
    server.table("CREATE STREAM notes (n INT, note TEXT)")
    topic, earlier = broker.create_topic(config={"max.message.bytes": "1000"}), broker.groups()
    pipes.sink("notes", topic)
    server.table("INSERT INTO notes VALUES (1, '')")
    pipes.until(lambda: pipes.status("out")["rows"], 1)
    server.table("INSERT INTO notes SELECT 2, string_agg(md5(i::text), '') FROM generate_series(1, 200) g(i)")
    pipes.until_error("paused", "max.message.bytes", "out")
    server.kill()
    server.start()
    [group] = broker.groups() - earlier
    broker.forget_offsets(group)
    server.table("ALTER SINK out RESUME")
    error = pipes.until_error("paused", "forgotten", "out")
    [(after, before)] = re.findall(r"to (\d+) if .* to (\d+) if not", error)
    broker.set_offset(group, topic, int(after if arrived else before))
    server.table("ALTER SINK out RESUME")
    if arrived:
        server.table("INSERT INTO notes VALUES (3, '')")
        pipes.until(lambda: [row["n"] for row in values(broker, topic)], [1, 3])
    else:
        pipes.until_error("paused", "max.message.bytes", "out")


def test_a_cursor_of_another_copy_or_of_lost_steps_pauses(pipes, server, broker, tmp_path):
    server.table("CREATE STREAM numbers (n INT)")
    topic = broker.create_topic()
    pipes.sink("numbers", topic)
    server.table("INSERT INTO numbers VALUES (1)")
    pipes.until(lambda: pipes.status("out")["rows"], 1)
    server.table("ALTER SINK out PAUSE")
    server.stop()
    older = shutil.copytree(server.data, tmp_path / "older")
    server.start()
    server.table("ALTER SINK out RESUME")
    server.table("INSERT INTO numbers VALUES (2)")
    pipes.until(lambda: len(values(broker, topic)), 2)
    server.kill()
    shutil.rmtree(server.data)
    older.rename(server.data)
    server.start()
    # These commits take the numbers that the other copy has used.
    for n in range(3, 23):
        server.table(f"INSERT INTO numbers VALUES ({n})")
    server.table("ALTER SINK out RESUME")
    [(group, own)] = re.findall(r"group (\S+) .* to (\d+)", pipes.until_error("paused", "older copy", "out"))
    broker.set_offset(group, topic, int(own) - 1)
    server.table("ALTER SINK out RESUME")
    pipes.until_error("paused", "have lost steps", "out")
    broker.forget_offsets(group)
    server.table("ALTER SINK out RESUME")
    pipes.until(lambda: [row["n"] for row in values(broker, topic)], list(range(1, 23)))


def test_a_first_result_that_outlasts_the_transaction_pauses(pipes, server, broker):
    server.table("CREATE TABLE numbers AS SELECT n FROM generate_series(1, 20000000) g(n)")
    topic = broker.create_topic()
    pipes.sink("numbers", topic, transaction_timeout="1 second")
    pipes.until_error("paused", "transaction_timeout", "out")
    assert not broker.committed(topic)
