"""results.json: the newest figures of each workload, and the runs that measured them."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.sheet import Row, Sheet
from tests.server import CHECKOUT

FILE = CHECKOUT / "bench" / "results.json"


@dataclasses.dataclass(frozen=True)
class Run:
    commit: str
    started: str
    arguments: str
    machine: str
    versions: str
    # What a reader must know to weigh its figures. It is written by hand.
    note: str = ""

    @property
    def key(self) -> str:
        return f"{self.started} {self.arguments}"


@dataclasses.dataclass
class Record:
    # A workload that has never been recorded has no sheets.
    workloads: dict[str, list[Sheet]]
    runs: dict[str, Run]

    def add(self, workload: str, sheets: Sequence[Sheet], run: Run, whole: bool) -> None:
        """The whole of a workload replaces all that it had. Some of its variants replace only their own rows."""
        self.runs[run.key] = run
        kept = {} if whole else {sheet.title: sheet for sheet in self.workloads.get(workload, [])}
        for sheet in sheets:
            # A mean is of one run's rows, so none of an earlier run may stand beside it.
            earlier = kept[sheet.title].rows if sheet.title in kept and not sheet.mean else []
            rows = [*earlier, *(dataclasses.replace(row, run=run.key) for row in sheet.rows)]
            mean = sheet.mean and dataclasses.replace(sheet.mean, run=run.key)
            kept[sheet.title] = Sheet(sheet.title, list({row.name: row for row in rows}.values()), mean)
        self.workloads[workload] = list(kept.values())

    def arrange(self, workloads: Sequence[str]) -> None:
        """Lists exactly these workloads, in this order."""
        self.workloads = {name: self.workloads.get(name, []) for name in workloads}

    def sheets(self) -> list[Sheet]:
        return [sheet for sheets in self.workloads.values() for sheet in sheets]

    def runs_of(self, sheets: Sequence[Sheet]) -> list[Run]:
        return [self.runs[key] for key in dict.fromkeys(row.run for sheet in sheets for row in sheet.all_rows)]


def read(file: Path = FILE) -> Record:
    def sheet(title: str, rows: list[dict[str, Any]], mean: dict[str, Any] | None = None) -> Sheet:
        return Sheet(title, [Row(**row) for row in rows], Row(**mean) if mean else None)

    stored = json.loads(file.read_text())
    workloads = {name: [sheet(**fields) for fields in sheets] for name, sheets in stored["workloads"].items()}
    return Record(workloads, {run.key: run for run in (Run(**fields) for fields in stored["runs"])})


def write(record: Record, file: Path = FILE) -> None:
    stored = {"runs": record.runs_of(record.sheets()), "workloads": record.workloads}
    file.write_text(json.dumps(stored, indent=1, default=given_fields) + "\n")


def given_fields(value: Any) -> dict[str, Any]:
    """Leaves out the fields that have their defaults."""
    defaults = {field.name: field.default for field in dataclasses.fields(value)}
    return {name: given for name, given in vars(value).items() if given != defaults[name]}
