"""QuestDB, in a JVM of its own. Only the lines workload runs it, over HTTP, so it is no Engine."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.server import CHECKOUT

VERSION = "9.3.4"
JAR = CHECKOUT / ".tools" / "questdb" / f"questdb-{VERSION}.jar"
OFF = ["HTTP_MIN", "PG", "LINE_TCP", "LINE_UDP", "TELEMETRY"]


class QuestDB:
    """Its settings are the defaults, so it does not sync its log."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{address}"
        settings = {f"QDB_{part}_ENABLED": "false" for part in OFF} | {"QDB_HTTP_NET_BIND_TO": address}
        self._process = subprocess.Popen(
            ["java", "-XX:+UseParallelGC", "-p", JAR, "-m", "io.questdb/io.questdb.ServerMain", "-d", folder],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
        )
        while not self._answers():
            if self._process.poll() is not None:
                raise RuntimeError("QuestDB did not start")
            time.sleep(0.1)

    def _answers(self) -> bool:
        try:
            return bool(self.rows("SELECT 1"))
        except (URLError, ConnectionError):
            return False

    def rows(self, sql: str) -> list[list[Any]]:
        with urlopen(f"{self.url}/exec?{urlencode({'query': sql})}", timeout=600) as answer:
            rows: list[list[Any]] = json.load(answer)["dataset"]
        return rows

    def processor_time(self) -> float:
        """The milliseconds that the process has run for, on all cores."""
        user, system = Path(f"/proc/{self._process.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
