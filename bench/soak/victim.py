"""A server that is killed now and then, and the threads that keep using it."""

import threading
from collections.abc import Callable
from http.client import HTTPException

import pyarrow as pa

from bench.soak.pressure import is_refusal
from tests.server import Server


class Victim:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.kills = 0
        self.refusals: list[str] = []
        self._peak = 0
        # Held from a kill until the next server is ready.
        self._restarting = threading.Lock()

    def crash(self) -> None:
        with self._restarting:
            self._peak = self.peak_memory()
            self.kills += 1
            self.server.kill()
            self.server.start()

    def peak_memory(self) -> int:
        """The most bytes that any of its processes has had resident."""
        return max(self._peak, self.server.peak_memory())

    def repeat(self, step: Callable[[Server], None], until: threading.Event, pause: float, refusable: bool) -> None:
        """Takes a step again and again. Only a kill excuses its failure, or want of memory if it is refusable."""
        while not until.wait(pause):
            with self._restarting:
                kills = self.kills
            try:
                step(self.server)
            except (pa.ArrowException, OSError, HTTPException) as error:
                if refusable and is_refusal(error):
                    self.refusals.append(step.__qualname__)
                elif kills == self.kills:
                    raise
