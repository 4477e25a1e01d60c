"""The lines of the one table of ratios, which the chart shows too."""

import dataclasses
import statistics
from collections.abc import Iterable, Iterator, Sequence

from bench.sheet import Row, Sheet

# More rows than this, of one unit in one sheet, are folded into their geometric mean.
MOST_LISTED = 5
# The unit of a figure that compares an engine with itself, and so says nothing of which engine is better.
GROWTH = "times"


@dataclasses.dataclass(frozen=True)
class Line:
    work: str
    ratio: float
    # The peers that were the best in any of its rows.
    peers: Sequence[str]
    target: str
    met: bool
    run: str
    # The names and ratios of the rows that a mean stands for, the worst first.
    folded: Sequence[tuple[str, float]] = ()


def lines(sheets: Iterable[Sheet]) -> Iterator[Line]:
    """Every row that has a peer and a target is in exactly one line."""
    for sheet in sheets:
        judged = [row for row in sheet.rows if row.ratio and row.target and row.unit != GROWTH]
        if sheet.mean and sheet.mean.ratio:
            yield fold(sheet.title, judged, sheet.mean)
            continue
        units = dict.fromkeys(row.unit for row in judged)
        for unit in units:
            rows = [row for row in judged if row.unit == unit]
            if len(rows) > MOST_LISTED:
                yield fold(sheet.title if len(units) == 1 else f"{sheet.title}, in {unit}", rows, None)
                continue
            for row in rows:
                assert row.ratio
                yield Line(f"{sheet.title}: {row.name}", row.ratio, [row.peer], row.target, bool(row.met), row.run)


def fold(work: str, rows: Sequence[Row], mean: Row | None) -> Line:
    """It is met only if the mean's target and that of every row are."""
    ratios = sorted(((row.name, row.ratio) for row in rows if row.ratio), key=lambda pair: pair[1])
    targets = {row.target for row in rows}
    each = f"each {targets.pop()}" if len(targets) == 1 else "each its own"
    peers = sorted({row.peer for row in rows})
    met = all(row.met for row in rows)
    if mean and mean.ratio:
        return Line(work, mean.ratio, peers, f"mean {mean.target}; {each}", met and bool(mean.met), mean.run, ratios)
    return Line(work, statistics.geometric_mean(ratio for _, ratio in ratios), peers, each, met, rows[0].run, ratios)
