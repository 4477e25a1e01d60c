"""Runs MariaDB or MySQL on a free loopback port, and gives all three databases one face."""

import itertools
import os
import shutil
import socket
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psycopg
import pymysql
import trustme
from pymysql.constants import CLIENT

from tests.links import eventually
from tests.postgres import USER, Postgres
from tests.server import CHECKOUT

MARIADB = CHECKOUT / ".tools" / "mariadb" / "usr"
MYSQL = CHECKOUT / ".tools" / "mysql"
PASSWORD = "hunter2secret"
AUTHORITY = trustme.CA()


def write_certificate(folder: Path, owner: str | None = None) -> None:
    issued = AUTHORITY.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    for name, pem in ("server.crt", issued.cert_chain_pems[0]), ("server.key", issued.private_key_pem):
        pem.write_to_path(folder / name)
        (folder / name).chmod(0o600)
        if owner:
            shutil.chown(folder / name, owner)


def start_postgres() -> Postgres:
    """A server that offers TLS, asks every user but postgres for a password, and spells values oddly by default."""
    server = Postgres(
        wal_level="logical",
        max_replication_slots="50",
        DateStyle="German",
        timezone="Asia/Kolkata",
        extra_float_digits="0",
    )
    data = Path(server.folder) / "data"
    write_certificate(data, USER)
    (data / "pg_hba.conf").write_text("host all postgres all trust\nhost all all all scram-sha-256\n")
    Database(server).run(f"CREATE USER app SUPERUSER PASSWORD '{PASSWORD}'", "ALTER SYSTEM SET ssl = on")
    server.restart("fast")
    return server


class MySQL:
    """A server that logs rows, and none of their optional metadata if it is MariaDB."""

    def __init__(self, folder: Path, mariadb: bool) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.numbers = itertools.count()
        self.env = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, MARIADB.glob("lib/*-linux-gnu")))}
        base = MARIADB if mariadb else MYSQL
        common = ["--no-defaults", f"--basedir={base}", f"--datadir={folder}/data", "--innodb-flush-method=fsync"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        if mariadb:
            common += ["--innodb-log-file-size=8M"]
            self.command = [f"{base}/sbin/mariadbd", *common, "--binlog-format=ROW"]
            install = [f"{base}/bin/mariadb-install-db", *common, "--skip-name-resolve", "--skip-test-db"]
            install += ["--auth-root-authentication-method=normal"]
        else:
            self.command = [f"{base}/bin/mysqld", *common, "--mysqlx=OFF", "--performance-schema=OFF"]
            install = [*self.command, "--initialize-insecure"]
        subprocess.run(install, env=self.env, check=True, capture_output=True, timeout=300)
        self.command += [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        self.command += ["--server-id=1", "--log-bin=bin", "--default-time-zone=+05:00", f"--log-error={folder}/log"]
        write_certificate(folder)
        self.command += [f"--ssl-cert={folder}/server.crt", f"--ssl-key={folder}/server.key"]
        self._start()
        with closing(self.connect(None)) as admin:
            admin.query(f"CREATE USER app@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
            admin.query("GRANT ALL ON *.* TO app@'127.0.0.1'")

    def _start(self) -> None:
        self.process = subprocess.Popen(self.command, env=self.env)

        def answers():
            with suppress(pymysql.OperationalError), closing(self.connect(None)):
                return True

        eventually(answers)

    def connect(self, database: str | None) -> Any:
        where: dict[str, Any] = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": database}
        utc = "SET time_zone = '+00:00'"
        return pymysql.connect(
            **where, autocommit=True, ssl_disabled=True, init_command=utc, client_flag=CLIENT.MULTI_STATEMENTS
        )

    def restart(self, mode: str) -> None:
        """The mode `immediate` is a crash."""
        self.process.kill() if mode == "immediate" else self.process.terminate()
        self.process.wait(timeout=60)
        self._start()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Database:
    """An empty database in a server. Each call has a connection of its own, and so outlives a restart."""

    def __init__(self, server: Postgres | MySQL) -> None:
        self.server = server
        self.connector = "postgres" if isinstance(server, Postgres) else "mysql"
        self.name = "postgres" if self.connector == "postgres" else "mysql"
        name = f"test{next(server.numbers)}"
        self.run(f"CREATE DATABASE {name}")
        self.name = name

    def options(self, table: str, port: int | None = None, query: str = "", login: str = f"app:{PASSWORD}") -> str:
        url = f"{self.connector}://{login}@127.0.0.1:{port or self.server.port}/{self.name}{query}"
        return f"WITH (connector = '{self.connector}', url = '{url}', \"table\" = '{table}')"

    def connect(self) -> Any:
        if isinstance(self.server, MySQL):
            return self.server.connect(self.name)
        usual = "-c DateStyle=ISO -c timezone=UTC -c extra_float_digits=1"
        return psycopg.connect(
            f"postgres://postgres@127.0.0.1:{self.server.port}/{self.name}?sslmode=disable",
            autocommit=True,
            options=usual,
        )

    def run(self, *statements: str) -> list[tuple[Any, ...]]:
        """Returns the rows of the last statement."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            for sql in statements:
                cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def numbers(self, count: int) -> str:
        """A table with a column n, from 1 to a multiple of 100."""
        if self.connector == "postgres":
            return f"generate_series(1, {count}) n"
        below = "(WITH RECURSIVE c (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM c WHERE i + 1 < {}) SELECT i FROM c)"
        return f"(SELECT a.i * 100 + b.i + 1 AS n FROM {below.format(count // 100)} a, {below.format(100)} b) numbers"


class Valve:
    """A proxy that can stop passing on what a server sends, part of the way through."""

    def __init__(self, port: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.allowance = float("inf")
        self.shut = threading.Event()
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def shut_after(self, size: float) -> None:
        self.allowance = size
        self.shut.clear()

    def _accept(self, port: int) -> None:
        with suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", port))
                for ends in (client, server, False), (server, client, True):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.allowance -= len(data) * counted
                if counted and self.allowance < 0:
                    self.shut.set()
                    return
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        target.close()

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
