"""Runs each engine alone, in a process and a folder of its own."""

import ctypes
import multiprocessing
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from multiprocessing.managers import SyncManager
from pathlib import Path
from typing import Concatenate, ParamSpec

import numpy as np
import pyarrow as pa

from bench.answers import Answers
from bench.engines.engine import CLICKHOUSE, DATAFUSION, DUCKDB, FRESHET, POLARS, QUESTDB, Engine
from bench.engines.freshet import Freshet
from bench.engines.questdb import QuestDB
from bench.floors import Floors, Work
from bench.options import Options
from bench.report import Measure, Section, Target

P = ParamSpec("P")


class Harness:
    """What the trials of one workload share.

    A trial is a forked process: it inherits the generated rows without a copy, and what it adds to
    them is the engine's memory. The parent must start no engine or client, as their threads would
    not survive a fork. Figures and answers come back through the manager.
    """

    def __init__(self, options: Options, manager: SyncManager, floors: Floors | None) -> None:
        self.options = options
        self.floors = floors
        self.answers = Answers(manager.dict())
        self.failures: list[str] = []
        # The flags that a workload needs. Those from the command line come later, and so win.
        self.server_flags: Sequence[str] = ()
        self._manager = manager

    def random(self, purpose: str) -> np.random.Generator:
        """Returns the same sequence for a purpose in every trial, whatever else is run."""
        return np.random.default_rng([self.options.seed, zlib.crc32(purpose.encode())])

    def section(self, title: str, overall: Target | None = None) -> Section:
        return Section(title, self._manager.list(), overall)

    def record_floors(self, section: Section, measure: Measure, work: Work, amount: float = 1) -> None:
        """Records the figure that each floor would allow, if this run has measured them. A rate is `amount` per ms."""
        for floor, least in self.floors.least_times(work).items() if self.floors else ():
            section.record(measure, floor, amount / least if measure.is_rate else least)

    def each_engine(
        self, label: str, trial: Callable[Concatenate[Engine, P], None], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Runs a trial on the two general peers, and then on Freshet."""
        for name in (DUCKDB, CLICKHOUSE, FRESHET):
            self.one_engine(name, label, trial, *args, **kwargs)

    def one_engine(
        self, name: str, label: str, trial: Callable[Concatenate[Engine, P], None], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Runs a trial on an empty engine."""

        def run(folder: Path) -> None:
            with closing(self._open(name, folder)) as engine:
                trial(engine, *args, **kwargs)

        self.in_folder(name, label, run)

    def in_folder(self, name: str, label: str, trial: Callable[[Path], None]) -> None:
        """Runs a trial of an engine, if that engine was chosen. A failure does not stop later trials."""
        if name not in self.options.engines:
            return
        print(f"{label}: {name}", file=sys.stderr)
        # What an earlier trial left unwritten must not be billed to this one's first fsync.
        os.sync()
        # A peer that reused memory freed by the generators would seem to need none of its own.
        pa.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=self.options.scratch) as folder:
            process = multiprocessing.get_context("fork").Process(target=trial, args=[Path(folder)])
            process.start()
            process.join()
        if process.exitcode:
            self.failures.append(f"{label}, on {name}")

    def _open(self, name: str, folder: Path) -> Engine:
        # A peer's library starts threads as it loads, and need be installed only if it is chosen.
        if name == CLICKHOUSE:
            from bench.engines.clickhouse import ClickHouse

            return ClickHouse(folder)
        if name == DUCKDB:
            from bench.engines.duckdb import DuckDB

            return DuckDB(folder)
        if name == DATAFUSION:
            from bench.engines.datafusion import DataFusion

            return DataFusion()
        if name == POLARS:
            from bench.engines.polars import Polars

            return Polars()
        if name == QUESTDB:
            return QuestDB(folder)
        if name != FRESHET:
            raise ValueError(f"{name} is no Engine, and must be run by in_folder")
        for setting in self.options.server_env:
            variable, _, value = setting.partition("=")
            os.environ[variable] = value
        return Freshet(folder, [*self.server_flags, *self.options.server_flags])
