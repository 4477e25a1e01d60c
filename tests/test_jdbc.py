"""Flight SQL as the JDBC driver speaks it. The checks are in JdbcChecks.java."""

import subprocess
from datetime import datetime
from pathlib import Path

from tests.server import JARS


def test_jdbc(server):
    java = ["java", "-Duser.timezone=UTC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    driver = next(JARS.glob("flight-sql-jdbc-driver-*.jar"))
    url = server.flight_url.replace("grpc", "jdbc:arrow-flight-sql") + "?useEncryption=false"
    checks = Path(__file__).with_name("JdbcChecks.java")
    subprocess.run([*java, "-cp", driver, checks, url], check=True, timeout=200)
    assert server.rows("SELECT ts FROM readings WHERE sensor = 1") == [(datetime(2024, 2, 29, 12, 34, 56, 789000),)]
