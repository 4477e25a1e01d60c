"""Clients that log in."""

import base64
from pathlib import Path
from typing import Any

import pyarrow as pa
import requests
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from tests.server import Server, ticket, tuples

ADMIN_PASSWORD = "admin's pässword"


def guarded_server(data: Path, *flags: str) -> Server:
    return Server(data, *flags, env={"FRESHET_ADMIN_PASSWORD": ADMIN_PASSWORD})


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Client:
    """A connection of its own that sends one Authorization header with every call."""

    def __init__(self, server: Server, authorization: str, **connect_options: Any) -> None:
        self.server = server
        self.authorization = authorization
        self.flight = flight.connect(server.flight_url, **connect_options)
        self.options = flight.FlightCallOptions(headers=[(b"authorization", authorization.encode())], timeout=30)

    def open(self, sql: str, *params: object) -> flight.FlightStreamReader:
        return self.flight.do_get(ticket(sql, *params), self.options)

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return tuples(self.open(sql, *params).read_all())

    def column(self, sql: str) -> list[Any]:
        return [row[0] for row in self.rows(sql)]

    def put(self, table: str, schema: pa.Schema) -> tuple[flight.FlightStreamWriter, flight.FlightMetadataReader]:
        writer, replies = self.flight.do_put(flight.FlightDescriptor.for_path(table), schema, self.options)
        return writer, replies

    def adbc(self) -> dbapi.Connection:
        options = {"adbc.flight.sql.authorization_header": self.authorization}
        return dbapi.connect(self.server.flight_url, db_kwargs=options, autocommit=True)

    def get(self, path: str, **headers: str) -> requests.Response:
        headers["Authorization"] = self.authorization
        return requests.get(self.server.http_url + path, headers=headers, timeout=30)


def log_in(server: Server, user: str, password: str | None = None, **connect_options: Any) -> Client:
    """Trades a password for a session's token. The tests' users have their name reversed for a password."""
    password = password or (ADMIN_PASSWORD if user == "admin" else user[::-1])
    with flight.connect(server.flight_url, **connect_options) as client:
        _, token = client.authenticate_basic_token(user.encode(), password.encode())
    return Client(server, token.decode(), **connect_options)
