"""Runs the Java programs of this folder with a JDBC driver."""

import subprocess
from pathlib import Path

from tests.server import JARS


def run_java(
    program: str, *args: str, folder: Path = Path(__file__).parent, driver: str = "flight-sql-jdbc-driver"
) -> str:
    java = ["java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    jar = next(JARS.glob(f"{driver}-*.jar"))
    source = folder / f"{program}.java"
    return subprocess.check_output([*java, "-cp", jar, source, *args], text=True, timeout=200)
