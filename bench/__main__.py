"""Runs the chosen workloads. Tables go to standard output, and progress to standard error."""

import multiprocessing
import subprocess
import sys

from bench import options
from bench.harness import Harness
from bench.record import run, store
from bench.sheet import Sheet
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
    machine,
    mixed,
    nexmark,
    operators,
    pgbench,
    push,
    queries,
    ranges,
    rollup,
    sensors,
    series,
    soak,
    sorts,
    strain,
    subqueries,
    sustained,
    tpch,
    wide,
)
from tests.server import CHECKOUT

WORKLOADS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        machine,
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
        rollup,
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
        wide,
        strain,
        soak,
        kafka,
    )
}


def keep(workload: str, sheets: list[Sheet], measured: store.Run, whole: bool) -> None:
    record = store.read()
    record.add(workload, sheets, measured, whole)
    record.arrange(list(WORKLOADS))
    store.write(record)
    # What draws the chart is kept out of this process, which every trial inherits.
    subprocess.run([sys.executable, "-m", "bench.record"], cwd=CHECKOUT, check=True)


def main() -> int:
    chosen = options.parse(WORKLOADS)
    chosen.scratch.mkdir(parents=True, exist_ok=True)
    print(f"{run.versions(chosen.engines)}; {run.machine()}.")
    print(f"`{' '.join([chosen.numbers(), *chosen.server_flags, *chosen.server_env])}`\n")
    if len(chosen.engines) == 1:
        print("With one engine, answers are checked only against its own.\n")
    recorded = run.this_run(chosen.engines) if chosen.record else None
    failures, floors = [], None
    for name in chosen.workloads:
        with multiprocessing.Manager() as manager:
            harness, sheets = Harness(chosen, manager, floors), []
            for section in WORKLOADS[name].run(harness):
                print(section.markdown(), flush=True)
                sheets.append(section.sheet())
                if name == options.MACHINE:
                    floors = machine.floors_of(section)
            failures += harness.failures
        # A peer that failed may have been the best, so such a workload keeps its earlier figures.
        if recorded and not harness.failures:
            keep(name, sheets, recorded, whole=not chosen.variants)
    for failure in failures:
        print(f"**Failed:** {failure}.\n")
    return 1 if failures else 0


sys.exit(main())
