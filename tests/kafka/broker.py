"""One Kafka node on free loopback ports, and librdkafka as its client."""

import itertools
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

from tests.stores import TOOLS, free_ports

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
# How long to wait for what must happen, on a machine under any load.
PATIENCE = 120
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    # A node that was killed cannot come back until its session has run out.
    "broker.session.timeout.ms": "4000",
    "broker.heartbeat.interval.ms": "200",
}


class Broker:
    """A listener is named for its protocol. `users` has each SCRAM user's password."""

    def __init__(
        self,
        folder: Path,
        listeners: Iterable[str] = (),
        settings: Mapping[str, str] | None = None,
        users: Mapping[str, str] | None = None,
        java_flags: Iterable[str] = QUICK_START,
    ) -> None:
        names = ["CONTROLLER", "PLAINTEXT", *listeners]
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in zip(names, free_ports(len(names)), strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        self.data = folder / "data"
        self._numbers = itertools.count()
        self._file = folder / "kafka.properties"
        self._java = ["java", "-Xmx1g", *java_flags, "-cp", f"{TOOLS}/kafka/*"]
        own = {
            "log.dirs": str(self.data),
            "listener.security.protocol.map": ",".join(["CONTROLLER:PLAINTEXT", *(f"{n}:{n}" for n in names[1:])]),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
        }
        write_properties(self._file, {**SETTINGS, **own, **(settings or {})})
        logins = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={password}]"
            for user, password in (users or {}).items()
            for bits in (256, 512)
        ]
        storage = ["kafka.tools.StorageTool", "format", "-t", "ZnJlc2hldC10ZXN0LTAwMQ", "-c", str(self._file)]
        subprocess.run([*self._java, *storage, *logins], check=True, stdout=subprocess.DEVNULL, timeout=PATIENCE)
        self.start()

    def start(self) -> None:
        """Returns at once. Clients wait for the broker."""
        with self._file.with_name("log").open("a") as log:
            self.process = subprocess.Popen([*self._java, "kafka.Kafka", self._file], stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _config(self, more: Mapping[str, Any] | None = None) -> dict[str, Any]:
        quiet = {"enable.metrics.push": False, "log_level": 0, "reconnect.backoff.max.ms": 200}
        return {"bootstrap.servers": self.address, **quiet, **(more or {})}

    def admin(self) -> AdminClient:
        return AdminClient(self._config())

    def producer(self, config: Mapping[str, Any] | None = None) -> Producer:
        """Keeps the order without idempotence, for which librdkafka first waits half a second."""
        return Producer(self._config({"max.in.flight": 1, "retry.backoff.ms": 10, "linger.ms": 1, **(config or {})}))

    def create_topic(self, partitions: int = 1, name: str | None = None, config: dict[str, str] | None = None) -> str:
        name, admin = name or f"topic{next(self._numbers)}", self.admin()
        admin.create_topics([NewTopic(name, partitions, config=config or {})], request_timeout=PATIENCE)[name].result()
        self._wait_for(name, partitions)
        return name

    def grow_topic(self, topic: str, partitions: int) -> None:
        admin = self.admin()
        admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._wait_for(topic, partitions)

    def _wait_for(self, topic: str, partitions: int) -> None:
        admin, deadline = self.admin(), time.monotonic() + PATIENCE
        while topic not in (known := admin.list_topics(timeout=PATIENCE).topics) or (
            len(known[topic].partitions) < partitions
        ):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def delete_topic(self, topic: str) -> None:
        admin = self.admin()
        admin.delete_topics([topic])[topic].result()

    def delete_before(self, topic: str, partition: int, offset: int) -> None:
        """Does what retention would."""
        admin = self.admin()
        [deleting] = admin.delete_records([TopicPartition(topic, partition, offset)]).values()
        deleting.result()

    def groups(self) -> set[str]:
        admin = self.admin()
        return {group.group_id for group in admin.list_consumer_groups().result().valid}

    def set_offset(self, group: str, topic: str, offset: int) -> None:
        admin = self.admin()
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, offset)])
        admin.alter_consumer_group_offsets([request])[group].result()

    def forget_offsets(self, group: str) -> None:
        """Does what their retention would."""
        admin = self.admin()
        admin.delete_consumer_groups([group])[group].result()

    def send(self, topic: str, messages: Iterable[str | bytes | dict[str, Any]], partition: int = 0) -> None:
        """A message is its value, or the arguments of Producer.produce."""
        failures: list[KafkaError] = []
        producer = self.producer({"delivery.report.only.error": True, "on_delivery": lambda e, _: failures.append(e)})
        for number, message in enumerate(messages):
            arguments: dict[str, Any] = message if isinstance(message, dict) else {"value": message}
            producer.produce(topic, **{"partition": partition, **arguments})
            if number % 50_000 == 49_999:
                producer.flush(PATIENCE)
        assert producer.flush(PATIENCE) == 0
        assert not failures

    def committed(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """Returns what a consumer gets now, with each partition's messages in their order."""
        config = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer(self._config({**config, "isolation.level": isolation, "fetch.wait.max.ms": 10}))
        try:
            unread = set(consumer.list_topics(topic, timeout=PATIENCE).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, partition, 0) for partition in unread])
            messages, deadline = [], time.monotonic() + PATIENCE
            while unread:
                assert time.monotonic() < deadline
                for message in consumer.consume(10_000, timeout=0.02):
                    if not (error := message.error()):
                        messages.append(message)
                    elif error.code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
                    elif error.fatal():
                        raise KafkaException(error)
            return messages
        finally:
            consumer.close()


def write_properties(path: Path, settings: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path
