"""PostgreSQL's own clients, and a bare socket, on a server's --pg port."""

import socket
import struct
import subprocess
from typing import Any

import psycopg

from tests.links import eventually
from tests.postgres import PROGRAMS
from tests.server import Server


def connect(server: Server, **options: Any) -> psycopg.Connection[Any]:
    defaults: dict[str, Any] = {"autocommit": True, "user": "freshet"}
    return psycopg.connect(server.pg_url, **(defaults | options))


def run(program: str, server: Server, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    command = [str(PROGRAMS / program), *args, server.pg_url]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, check=False)


def await_subscriptions(server: Server, count: int) -> None:
    eventually(lambda: server.rows("SELECT count(*) FROM system.subscriptions") == [(count,)])


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def startup(version: int = 3 << 16, **parameters: str) -> bytes:
    pairs = "".join(f"{name}\0{value}\0" for name, value in ({"user": "freshet"} | parameters).items())
    return message(b"", struct.pack("!I", version) + pairs.encode() + b"\0")


class Wire:
    """A connection that sends whatever it is given."""

    def __init__(self, server: Server, first: bytes) -> None:
        self.socket = socket.create_connection(("127.0.0.1", server.pg_port), timeout=60)
        self.replies = self.socket.makefile("rb")
        self.socket.sendall(first)

    def receive(self, last: bytes = b"Z") -> list[tuple[bytes, bytes]]:
        """Returns the messages up to one of a kind, or up to the connection's end."""
        received = []
        while header := self.replies.read(5):
            received.append((header[:1], self.replies.read(int.from_bytes(header[1:]) - 4)))
            if header[:1] == last:
                break
        return received

    def exchange(self, *messages: bytes, last: bytes = b"Z") -> list[tuple[bytes, bytes]]:
        self.socket.sendall(b"".join(messages))
        return self.receive(last)

    def close(self) -> None:
        self.replies.close()
        self.socket.close()
