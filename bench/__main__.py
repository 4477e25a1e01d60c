"""Runs the chosen workloads. Tables go to standard output, and progress to standard error."""

import importlib.metadata
import multiprocessing
import subprocess
import sys

from bench import options
from bench.engines import questdb
from bench.engines.engine import CLICKHOUSE, CORES, DUCKDB, FLINK, FRESHET, POSTGRES, QUESTDB
from bench.harness import Harness
from bench.workloads import (
    cancel,
    clients,
    crowd,
    endurance,
    evicted,
    fetched,
    files,
    functions,
    groups,
    ingest,
    kafka,
    kernels,
    lines,
    mixed,
    nexmark,
    operators,
    pgbench,
    push,
    queries,
    ranges,
    sensors,
    series,
    soak,
    sorts,
    strain,
    subqueries,
    sustained,
    tpch,
)
from tests.postgres import PROGRAMS
from tests.server import BINARY

WORKLOADS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        ingest,
        queries,
        mixed,
        kernels,
        functions,
        groups,
        subqueries,
        sorts,
        cancel,
        ranges,
        series,
        tpch,
        sensors,
        pgbench,
        nexmark,
        operators,
        clients,
        files,
        lines,
        endurance,
        push,
        evicted,
        fetched,
        sustained,
        crowd,
        strain,
        soak,
        kafka,
    )
}


def version(engine: str) -> str:
    if engine == FRESHET:
        return subprocess.check_output([BINARY, "version"], text=True).splitlines()[0]
    if engine == POSTGRES:
        return f"{engine} {subprocess.check_output([PROGRAMS / 'postgres', '--version'], text=True).split()[-1]}"
    if engine == QUESTDB:
        return f"{engine} {questdb.VERSION}"
    package = {CLICKHOUSE: "chdb-core", DUCKDB: "duckdb", FLINK: "apache-flink-libraries"}[engine]
    return f"{engine} {importlib.metadata.version(package)}"


def main() -> int:
    chosen = options.parse(WORKLOADS)
    chosen.scratch.mkdir(parents=True, exist_ok=True)
    print(f"{'; '.join(map(version, chosen.engines))}; {CORES} cores.")
    print(f"`{' '.join([chosen.numbers(), *chosen.server_flags, *chosen.server_env])}`\n")
    if len(chosen.engines) == 1:
        print("With one engine, answers are checked only against its own.\n")
    failures = []
    for name in chosen.workloads:
        with multiprocessing.Manager() as manager:
            harness = Harness(chosen, manager)
            for section in WORKLOADS[name].run(harness):
                print(section.markdown(), flush=True)
            failures += harness.failures
    for failure in failures:
        print(f"**Failed:** {failure}.\n")
    return 1 if failures else 0


sys.exit(main())
