"""TLS and SASL."""

from tests.kafka.pipes import PASSWORD, USER

LOGIN = {"user": USER, "password": PASSWORD}
TRUST = {"tls_ca": "ca.pem"}


def test_each_way_in(pipes, server, broker):
    ways = {
        "certificate": ("SSL", TRUST | {"tls_cert": "client.pem", "tls_key": "client.key"}),
        "plain": ("SASL_SSL", TRUST | LOGIN | {"sasl": "PLAIN"}),
        "scram256": ("SASL_SSL", TRUST | LOGIN | {"sasl": "SCRAM-SHA-256"}),
        "scram512": ("SASL_PLAINTEXT", LOGIN | {"sasl": "scram-sha-512", "tls": "false"}),
    }
    server.table("CREATE TABLE one AS SELECT 1 AS n")
    server.table("CREATE STREAM copies (n INT)")
    for name, (listener, options) in ways.items():
        topic = broker.create_topic()
        pipes.sink("one", topic, f"{name}_out", brokers=broker.addresses[listener], **options)
        pipes.source("copies", topic, f"{name}_in", brokers=broker.addresses[listener], **options)
    pipes.until_rows("SELECT n FROM copies", [(1,)] * len(ways))
    assert PASSWORD not in str(server.rows("SELECT * FROM system.sources"))


def test_each_way_that_stays_shut(pipes, server, broker):
    ways = {
        "wrong_password": ("SASL_SSL", TRUST | LOGIN | {"sasl": "plain", "password": "wrong-secret"}, "SASL_AUTH"),
        "stranger": ("SASL_SSL", LOGIN | {"sasl": "plain", "tls_ca": "stranger.pem"}, "unknown authority"),
        "no_certificate": ("SSL", TRUST, "cannot reach Kafka"),
        "login_wants_tls": ("SASL_PLAINTEXT", LOGIN | {"sasl": "plain"}, "TLS"),
    }
    topic = broker.create_topic()
    broker.send(topic, ['{"n": 1}'])
    server.table("CREATE STREAM copies (n INT)")
    for name, (listener, options, _) in ways.items():
        pipes.source("copies", topic, name, brokers=broker.addresses[listener], **options)
    for name, (_, _, words) in ways.items():
        pipes.until_error("retrying", words, name)
    assert "secret" not in str(server.rows("SELECT * FROM system.sources"))
    assert not server.rows("SELECT n FROM copies")
    server.table(f"ALTER SOURCE wrong_password SET (password = '{PASSWORD}')")
    pipes.until_rows("SELECT n FROM copies", [(1,)])
