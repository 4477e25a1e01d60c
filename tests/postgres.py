"""Runs a PostgreSQL server on a free loopback port, as the oracle for SQL."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.server import CHECKOUT

PROGRAMS = CHECKOUT / ".tools" / "postgres" / "bin"
# PostgreSQL refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "''",
    "fsync": "off",
    "jit": "off",
    "timezone": "UTC",
}


class Postgres:
    """A server with a folder of its own. Like Freshet, it orders text by code point and knows Unicode's cases."""

    def __init__(self, **settings: str) -> None:
        self.folder = tempfile.mkdtemp(prefix="postgres-")
        if USER:
            shutil.chown(self.folder, USER)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.numbers = itertools.count()
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        self._run("initdb", "--no-sync", "--auth=trust", "--username=postgres", *locale)
        options = " ".join(f"-c {name}={value}" for name, value in (SETTINGS | settings).items())
        self._run("pg_ctl", "start", "--log=log", f"--options={options} -p {self.port}")

    def _run(self, program: str, *args: str) -> None:
        command: list[str | Path] = [PROGRAMS / program, "-D", "data", *args]
        subprocess.run(command, cwd=self.folder, user=USER, check=True, timeout=60, stdout=subprocess.DEVNULL)

    def _connect(self, database: str) -> psycopg.Connection:
        return psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", dbname=database, autocommit=True)

    def new_database(self) -> psycopg.Connection:
        name = f"test{next(self.numbers)}"
        with self._connect("postgres") as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return self._connect(name)

    def restart(self, mode: str) -> None:
        """The mode `immediate` is a crash."""
        self._run("pg_ctl", "restart", "--log=log", f"--mode={mode}")

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self.folder)
