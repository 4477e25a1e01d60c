"""What no driver sends, and the corners of the protocol that few use."""

import random
import struct
from contextlib import closing

from tests.pgwire.clients import Wire, message, startup

SYNC = message(b"S")


def query(sql):
    return message(b"Q", sql.encode() + b"\0")


def parse(sql, name=""):
    return message(b"P", f"{name}\0{sql}\0\0\0".encode())


def bind(portal="", statement=""):
    return message(b"B", f"{portal}\0{statement}\0".encode() + bytes(6))


def execute(portal="", rows=0):
    return message(b"E", f"{portal}\0".encode() + struct.pack("!I", rows))


def kinds(replies):
    return b"".join(kind for kind, _ in replies).decode()


def opened(server):
    wire = Wire(server, startup())
    wire.receive()
    return closing(wire)


def test_portals_are_suspended_and_end_with_their_transaction(server):
    with opened(server) as wire:
        prepare = parse("SELECT generate_series(1, 5)", "five")
        two = execute("p", 2)
        assert kinds(wire.exchange(prepare, bind("p", "five"), two, two, two, two, SYNC)) == "12DDsDDsDCCZ"
        assert kinds(wire.exchange(two, parse("SELECT 1"), SYNC)) == "EZ"
        wire.exchange(query("BEGIN"))
        assert kinds(wire.exchange(bind("p", "five"), two, SYNC)) == "2DDsZ"
        assert kinds(wire.exchange(parse("FETCH 3 p"), bind(), execute("", 2), execute("", 2), SYNC)) == "12DDsDCZ"
        wire.exchange(query("COMMIT"))
        assert kinds(wire.exchange(two, SYNC)) == "EZ"
        assert kinds(wire.exchange(parse(""), bind(), execute(), message(b"H"), last=b"I")) == "12I"


def test_a_newer_version_is_met_with_ours(server):
    with closing(Wire(server, startup(3 << 16 | 9999, **{"_pq_.novel": "1"}))) as wire:
        replies = wire.receive()
        assert replies[0] == (b"v", struct.pack("!II", 3 << 16 | 2, 1) + b"_pq_.novel\0")
        assert replies[-1] == (b"Z", b"I")


def test_a_bad_message_ends_its_connection_alone(server, pg):
    pg.execute("CREATE TABLE t (k INT)")
    copying = startup() + query("COPY t FROM STDIN") + message(b"d", b"1\n")
    for sent, cause in [
        (b"GET / HTTP/1.1\r\n\r\n", b"speaks PostgreSQL's protocol"),
        (startup(2 << 16), b"version 2.0"),
        (message(b"", struct.pack("!I", 3 << 16) + b"user"), b"malformed"),
        (startup() + b"Q\x7f\xff\xff\xff", b"passes the limit"),
        (startup() + b"Q\0\0\0\1", b"malformed"),
        (startup() + message(b"?"), b"malformed"),
        (startup() + message(b"Q", b"no end"), b"malformed"),
        (startup() + message(b"B", b"\0\0\0\0\0\5"), b"malformed"),
        (copying + query("SELECT 1"), b"during a COPY"),
    ]:
        with closing(Wire(server, sent)) as wire:
            kind, fields = wire.receive(b"")[-1]
            assert (kind, b"SFATAL" in fields, cause in fields) == (b"E", True, True), (sent, fields)
    with closing(Wire(server, copying)) as wire:
        wire.receive(b"G")
    assert pg.execute("SELECT count(*) FROM t").fetchall() == [(0,)]


def test_damaged_messages_never_fault_the_server(server, pg):
    generator = random.Random(1)
    values = b"\0\1\0\1\0\1" + struct.pack("!7I", 24, 1, 0, 25, 1, 1, 0) + b"\0\1\0\1"
    whole = [parse("SELECT $1::text[]"), message(b"B", b"\0\0" + values), message(b"D", b"P\0"), execute("", 1)]
    whole += [message(b"C", b"S\0"), message(b"F", bytes(10)), query("SELECT 1")]
    for _ in range(300):
        parts = [bytearray(part) for part in whole]
        part = generator.choice(parts)
        part[generator.randrange(5, len(part))] = generator.choice([0, 1, 2, 0x7F, 0x80, 0xFF])
        with closing(Wire(server, startup() + b"".join(parts) + SYNC + message(b"X"))) as wire:
            assert not [fields for kind, fields in wire.receive(b"") if kind == b"E" and b"CXX000" in fields], parts
    assert pg.execute("SELECT 1").fetchall() == [(1,)]
