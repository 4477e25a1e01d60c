"""Turns samples into Markdown tables of medians, ratios and verdicts."""

import dataclasses
import math
import statistics
from collections.abc import MutableSequence

from bench.engines.engine import CLICKHOUSE, DUCKDB, FLINK, FRESHET, POSTGRES, QUESTDB

PEERS = (CLICKHOUSE, DUCKDB, FLINK, POSTGRES, QUESTDB)
# The unit of a figure that describes the run, and has no ratio.
COUNT = "count"


@dataclasses.dataclass(frozen=True)
class Target:
    """Met if Freshet's ratio reaches `ratio`, or, for a target that needs no peer, if its figure is within bounds."""

    text: str
    ratio: float | None = None
    limit: float = math.inf
    least: float = -math.inf

    def verdict(self, figure: float | None, ratio: float | None) -> str:
        if self.ratio is None:
            met = None if figure is None else self.least <= figure <= self.limit
        else:
            met = None if ratio is None else ratio >= self.ratio
        return {True: "yes", False: "**no**", None: "not judged"}[met]


def times(ratio: float) -> Target:
    return Target(f"{ratio:g}x", ratio=ratio)


def share(fraction: float) -> Target:
    return Target(f"{fraction:g} of the best peer", ratio=1 / fraction)


def at_most(limit: float, reason: str = "") -> Target:
    return Target(f"at most {figure_text(limit)}{reason and f' ({reason})'}", limit=limit)


@dataclasses.dataclass(frozen=True)
class Measure:
    """A row of a table."""

    name: str
    unit: str
    target: Target | None = None

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")


@dataclasses.dataclass(frozen=True)
class Section:
    """A table. A column is an engine, or another way into Freshet that is shown beside it."""

    title: str
    samples: MutableSequence[tuple[Measure, str, float]]
    # The target for the geometric mean of the ratios of the rows that have targets.
    overall: Target | None = None

    def record(self, measure: Measure, column: str, *values: float) -> None:
        self.samples.extend([(measure, column, value) for value in values])

    def set_target(self, name: str, target: Target) -> None:
        """Gives the rows recorded so far under a name a target that was not known then."""
        self.samples[:] = [
            (dataclasses.replace(measure, target=target) if measure.name == name else measure, column, value)
            for measure, column, value in self.samples[:]
        ]

    def median(self, name: str, column: str) -> float | None:
        return next((row.get(column) for measure, row in self.medians().items() if measure.name == name), None)

    def medians(self) -> dict[Measure, dict[str, float]]:
        cells: dict[Measure, dict[str, list[float]]] = {}
        for measure, column, value in self.samples[:]:
            cells.setdefault(measure, {}).setdefault(column, []).append(value)
        return {measure: {c: statistics.median(v) for c, v in row.items()} for measure, row in cells.items()}

    def markdown(self) -> str:
        rows = self.medians()
        present = dict.fromkeys(column for row in rows.values() for column in row)
        columns = sorted(present, key=lambda column: PEERS.index(column) if column in PEERS else -1)
        lines = [["", "Unit", *columns, "Ratio", "Target", "Met"]]
        lines.append(["---", "---", *["---:"] * (len(columns) + 1), "---", "---"])
        for measure, row in rows.items():
            figures = [figure_text(row[column]) if column in row else "" for column in columns]
            judged = judgement(measure.target, row.get(FRESHET), ratio_of(measure, row))
            lines.append([measure.name, measure.unit, *figures, *judged])
        if self.overall:
            ratios = [ratio_of(measure, row) for measure, row in rows.items() if measure.target]
            known = [ratio for ratio in ratios if ratio]
            mean = statistics.geometric_mean(known) if known and known == ratios else None
            lines.append([f"geometric mean of {len(ratios)}", *[""] * (len(columns) + 1)])
            lines[-1] += judgement(self.overall, None, mean)
        return f"## {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ratio_of(measure: Measure, row: dict[str, float]) -> float | None:
    """How many times better Freshet is than the best peer."""
    peers = [row[peer] for peer in PEERS if peer in row]
    if not peers or not row.get(FRESHET) or measure.unit == COUNT:
        return None
    return row[FRESHET] / max(peers) if measure.is_rate else min(peers) / row[FRESHET]


def judgement(target: Target | None, figure: float | None, ratio: float | None) -> list[str]:
    verdict = [target.text, target.verdict(figure, ratio)] if target else ["", ""]
    return ["" if ratio is None else f"{figure_text(ratio)}x", *verdict]


def figure_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
