"""Turns samples into sheets of medians, ratios and verdicts."""

import dataclasses
import math
import statistics
from collections.abc import MutableSequence

from bench.engines.engine import FRESHET, PEERS
from bench.floors import FLOORS
from bench.sheet import Row, Sheet, figure_text

# The unit of a figure that describes the run, and has no ratio.
COUNT = "count"


@dataclasses.dataclass(frozen=True)
class Target:
    """Met if Freshet's ratio reaches `ratio`, or, for a target that needs no peer, if its figure is within bounds."""

    text: str
    ratio: float | None = None
    limit: float = math.inf
    least: float = -math.inf

    def is_met(self, figure: float | None, ratio: float | None) -> bool | None:
        if self.ratio is None:
            return None if figure is None else self.least <= figure <= self.limit
        return None if ratio is None else ratio >= self.ratio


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

    def advantage(self, figure: float, other: float) -> float:
        """How many times better a figure is than another."""
        return figure / other if self.is_rate else other / figure


@dataclasses.dataclass(frozen=True)
class Section:
    """A table. A column is an engine, another way into Freshet that is shown beside it, or a floor."""

    title: str
    samples: MutableSequence[tuple[Measure, str, float]]
    # The target for the geometric mean of the ratios of the rows that have targets.
    overall: Target | None = None

    def record(self, measure: Measure, column: str, *values: float) -> None:
        self.samples.extend([(measure, column, float(value)) for value in values])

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

    def sheet(self) -> Sheet:
        rows = [judged(measure, figures) for measure, figures in self.medians().items()]
        if not self.overall:
            return Sheet(self.title, rows)
        ratios = [row.ratio for row in rows if row.target]
        known = [ratio for ratio in ratios if ratio]
        mean = statistics.geometric_mean(known) if known and known == ratios else None
        name, met = f"geometric mean of {len(ratios)}", self.overall.is_met(None, mean)
        return Sheet(self.title, rows, Row(name, ratio=mean, target=self.overall.text, met=met))

    def markdown(self) -> str:
        return f"## {self.title}\n\n{self.sheet().markdown()}"


def judged(measure: Measure, medians: dict[str, float]) -> Row:
    """Sets Freshet against the best peer, and against the floor that it is nearest to, which is the one that binds."""
    ours = medians.get(FRESHET)
    row = Row(measure.name, measure.unit, {column: medians[column] for column in medians if column not in FLOORS})
    if ours and measure.unit != COUNT:
        ratios = [(measure.advantage(ours, medians[peer]), peer) for peer in PEERS if peer in medians]
        ratio, peer = min(ratios, default=(None, ""))
        distances = [(measure.advantage(medians[floor], ours), floor) for floor in FLOORS if floor in medians]
        distance, floor = min(distances, default=(None, ""))
        row = dataclasses.replace(row, ratio=ratio, peer=peer, floor=floor, distance=distance)
    if measure.target:
        row = dataclasses.replace(row, target=measure.target.text, met=measure.target.is_met(ours, row.ratio))
    return row
