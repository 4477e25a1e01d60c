"""The command line."""

import argparse
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.engines.engine import FRESHET, PEERS
from tests.server import CHECKOUT

ENGINES = (*PEERS, FRESHET)
# These take too long to run unless they are named.
ON_REQUEST = ("soak",)
# This measures the floors, and so runs before the workloads that are set against them.
MACHINE = "machine"
# These numbers leave the work as it is, and so may be changed in a recorded run.
REPETITIONS = ("seed", "runs", "loads")


def number(default: int | None, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": meaning})


@dataclasses.dataclass(frozen=True)
class Options:
    workloads: Sequence[str]
    engines: Sequence[str]
    variants: Sequence[str]
    queries: Sequence[str]
    server_flags: Sequence[str]
    server_env: Sequence[str]
    scratch: Path
    record: bool
    seed: int = number(1, "seeds the rows and the queries' parameters")
    runs: int = number(5, "timed runs of a long query; a short one gets ten times as many")
    loads: int = number(1, "timed loads of each ingest variant, each into an empty engine")
    hosts: int = number(1_000, "TSBS hosts")
    hours: int = number(24, "hours of TSBS rows")
    many_hosts: int = number(100_000, "hosts of the many-hosts variant, which keeps the number of rows")
    rate: int = number(500_000, "rows written per second in the mixed workload")
    quotes: int = number(10_000_000, "quotes for the kernels, with a fifth as many trades and a tenth as many accounts")
    groups: int = number(30_000_000, "rows, each with a key of its own, in the groups and sorts workloads")
    points: int = number(100_000_000, "points, one a second, in the series of the ranges workload")
    series: int = number(1_000_000, "series in the series, sensors and pgbench workloads")
    orders: int = number(1_500_000, "orders in the tpch workload, which has 1,500,000 for each unit of scale")
    series_rows: int = number(
        10_000_000, "rows in the series and sensors workloads; pgbench copies half as many, and rollup folds a fifth"
    )
    events: int = number(5_000_000, "events in the nexmark workload")
    stored_rows: int = number(10_000_000, "rows in each of the larger streams of the operators and clients workloads")
    endurance_rows: int = number(1_000_000_000, "rows in the endurance workload")
    seconds: int | None = number(None, "length of each engine's sustained ingest, by default 300, or of the soak, 1800")
    connections: int = number(1_000, "idle connections in the clients workload")
    push_rows: int = number(10_000_000, "rows in each load of the push workload, which times delays over a tenth")
    write_seconds: int = number(6, "length of each run of one-row writes in the pgbench workload")
    function_rows: int = number(1_000_000, "rows in the functions workload")
    messages: int = number(5_000_000, "narrow messages in the kafka workload, with a fifth as many wide ones")
    wide_rows: int = number(200_000, "the usual rows in the wide workload, whose other sizes follow")
    strain_rows: int = number(100_000, "rows of the usual keyed table in the strain workload, whose other sizes follow")

    def chosen_variants(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.variants or name in self.variants]

    def chosen_queries(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.queries or name in self.queries]

    def departures(self) -> list[str]:
        """What sets this run apart from one whose figures may be published."""
        sizes = [f for f in NUMBERS if f.name not in REPETITIONS and getattr(self, f.name) != f.default]
        others = {
            "--query": self.queries,
            "--server-flag": self.server_flags,
            "--server-env": self.server_env,
            "no Freshet": FRESHET not in self.engines,
        }
        return [*map(flag, sizes), *(name for name, given in others.items() if given)]

    def numbers(self) -> str:
        return " ".join(f"{flag(field)} {getattr(self, field.name)}" for field in NUMBERS if getattr(self, field.name))


NUMBERS = [field for field in dataclasses.fields(Options) if field.metadata]


def flag(field: dataclasses.Field[Any]) -> str:
    return "--" + field.name.replace("_", "-")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def assignment(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError("must be NAME=VALUE")
    return text


def parse(workloads: Mapping[str, ModuleType]) -> Options:
    parser = argparse.ArgumentParser(prog="python -m bench", description="Times Freshet beside its peers.")
    choices = f"any of {', '.join(workloads)}; default all but {', '.join(ON_REQUEST)}"
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=choices)
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--engine", dest="engines", type=str.lower, metavar="NAME", help="run only these", **repeatable)
    parser.add_argument("--variant", dest="variants", metavar="NAME", help="run only these", **repeatable)
    parser.add_argument("--query", dest="queries", metavar="NAME", help="run only these", **repeatable)
    parser.add_argument(
        "--server-flag", dest="server_flags", metavar="FLAG", help="as in --server-flag=--memory=8GiB", **repeatable
    )
    parser.add_argument("--server-env", type=assignment, metavar="NAME=VALUE", help="as in GOGC=200", **repeatable)
    parser.add_argument(
        "--scratch", type=Path, default=CHECKOUT / ".tools", help="a folder on the disk to be measured; default .tools"
    )
    parser.add_argument("--record", action="store_true", help="keep the figures in results.json, and redraw the pages")
    for field in NUMBERS:
        meaning = field.metadata["help"] + ("; default %(default)s" if field.default else "")
        parser.add_argument(flag(field), type=positive, default=field.default, metavar="N", help=meaning)
    args = parser.parse_args()

    def require_known(kind: str, given: Iterable[str], known: Sequence[str]) -> None:
        for name in given:
            if name not in known:
                parser.error(f"no {kind} {name!r}; choose from: {', '.join(dict.fromkeys(known))}")

    require_known("workload", args.workloads, list(workloads))
    named = args.workloads or [name for name in workloads if name not in ON_REQUEST]
    modules = [workloads[name] for name in named]
    require_known("engine", args.engines, [name.lower() for name in ENGINES])
    require_known("variant", args.variants, [name for module in modules for name in module.VARIANTS])
    require_known("query", args.queries, [name for module in modules for name in module.QUERIES])
    args.engines = [name for name in ENGINES if not args.engines or name.lower() in args.engines]
    floors_asked = args.record or MACHINE in args.workloads
    args.workloads = [
        name
        for name in named
        if (not args.variants or set(args.variants) & set(workloads[name].VARIANTS))
        and (not args.queries or set(args.queries) & set(workloads[name].QUERIES))
    ]
    if not args.workloads:
        parser.error("no workload has both that variant and that query")
    if floors_asked:
        args.workloads = list(dict.fromkeys([MACHINE, *args.workloads]))
    options = Options(**vars(args))
    if options.record and (departures := options.departures()):
        parser.error(f"--record keeps only standard runs, and this one has {', '.join(departures)}")
    return options
