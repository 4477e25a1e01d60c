"""Flight SQL as the JDBC driver speaks it. The checks are in JdbcChecks.java."""

from datetime import datetime

from tests.jdbc import run_java


def test_jdbc(server):
    run_java("JdbcChecks", server.flight_url.replace("grpc", "jdbc:arrow-flight-sql") + "?useEncryption=false")
    assert server.rows("SELECT ts FROM readings WHERE sensor = 1") == [(datetime(2024, 2, 29, 12, 34, 56, 789000),)]
