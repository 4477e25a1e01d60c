"""Each row once, from one topic through a stream to another, while both sides are killed."""

import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

LONG = os.environ.get("FRESHET_TEST_LONG")
KILLS, RESTARTS = (24, 2) if LONG else (8, 1)


def test_exactly_once_through_kills_of_both_sides(pipes, server, broker):
    inbound, outbound = broker.create_topic(3), broker.create_topic(3)
    server.table("CREATE STREAM numbers (n INT)")
    pipes.source("numbers", inbound)
    pipes.sink("numbers", outbound)
    enough, draw = threading.Event(), random.Random(1)

    def produce():
        producer, sent = broker.producer({"enable.idempotence": True, "queue.buffering.max.messages": 0}), 0
        while not enough.wait(0.01):
            for n in range(sent, sent := sent + 40):
                producer.produce(inbound, json.dumps({"n": n if n % 1000 else "bad"}), partition=n % 3)
        assert producer.flush(120) == 0
        return sent

    def until_both_move():
        for name in ["feed", "out"]:
            before = pipes.status(name)["position"]
            pipes.until(lambda name=name, before=before: pipes.status(name)["position"] != before)

    with ThreadPoolExecutor(1) as pool:
        producing = pool.submit(produce)
        try:
            for _ in range(RESTARTS):
                for _ in range(KILLS // RESTARTS):
                    until_both_move()
                    time.sleep(draw.random() / 20)
                    server.kill()
                    server.start()
                until_both_move()
                broker.kill()
                try:
                    pipes.until_error("retrying", "cannot reach")
                    server.table("CREATE TABLE IF NOT EXISTS unaffected AS SELECT 1 AS n")
                finally:
                    broker.start()
                pipes.until(lambda: pipes.status()["state"], "running")
                until_both_move()
        finally:
            enough.set()
    sent = producing.result()
    expected = [n for n in range(sent) if n % 1000]
    pipes.until_rows("SELECT count(*), count(DISTINCT n) FROM numbers", [(len(expected), len(expected))])
    assert server.rows("SELECT n FROM numbers ORDER BY n") == [(n,) for n in expected]
    assert len(pipes.rejects()) == sent - len(expected)
    pipes.until(lambda: len(broker.committed(outbound)) >= len(expected))
    assert sorted(json.loads(message.value())["n"] for message in broker.committed(outbound)) == expected


@pytest.mark.skipif(not LONG, reason="the broker is slow to start")
def test_a_log_that_the_broker_lost_is_noticed_even_once_it_has_grown_again(pipes, server, broker):
    server.table("CREATE STREAM numbers (n INT)")
    topics = {"short": broker.create_topic(), "regrown": broker.create_topic()}
    for name, topic in topics.items():
        broker.send(topic, ['{"n": 1}'] * 3)
        pipes.source("numbers", topic, name)
    pipes.until_rows("SELECT count(*) FROM numbers", [(6,)])
    server.stop()
    broker.kill()
    for topic in topics.values():
        [segment] = (broker.data / f"{topic}-0").glob("*.log")
        segment.write_bytes(b"")
    broker.start()
    broker.send(topics["regrown"], ['{"n": 2}'] * 5)
    server.start()
    for name in topics:
        pipes.until_error("paused", "log ends or differs from 0 on", name)
    assert server.rows("SELECT count(*) FROM numbers") == [(6,)]
