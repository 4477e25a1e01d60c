"""Runs the Java programs of this folder with the Flight SQL JDBC driver."""

import subprocess
from pathlib import Path

from tests.server import JARS


def run_java(program: str, *args: str) -> str:
    java = ["java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    driver = next(JARS.glob("flight-sql-jdbc-driver-*.jar"))
    source = Path(__file__).with_name(program + ".java")
    return subprocess.check_output([*java, "-cp", driver, source, *args], text=True, timeout=200)
