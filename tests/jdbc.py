"""Runs the Java programs of this folder with the Flight SQL JDBC driver."""

import subprocess
from pathlib import Path

from tests.server import JARS


def run_java(program: str, *args: str, folder: Path = Path(__file__).parent) -> str:
    java = ["java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    driver = next(JARS.glob("flight-sql-jdbc-driver-*.jar"))
    source = folder / f"{program}.java"
    return subprocess.check_output([*java, "-cp", driver, source, *args], text=True, timeout=200)
