"""A table of judged figures, as it is printed and as the record keeps it."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from bench.engines.engine import PEERS

VERDICTS = {True: "yes", False: "**no**", None: "not judged"}


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    unit: str = ""
    # The median in each column.
    figures: Mapping[str, float] = dataclasses.field(default_factory=dict)
    # How many times better Freshet is than the best peer, and which that is.
    ratio: float | None = None
    peer: str = ""
    target: str = ""
    met: bool | None = None
    # The floor that binds the work, and how many times as long Freshet takes.
    floor: str = ""
    distance: float | None = None
    # In the record, the run that measured it.
    run: str = ""


@dataclasses.dataclass(frozen=True)
class Sheet:
    title: str
    rows: Sequence[Row]
    # The geometric mean of the ratios of the rows that have targets, where it has a target of its own.
    mean: Row | None = None

    @property
    def all_rows(self) -> list[Row]:
        return [*self.rows, self.mean] if self.mean else [*self.rows]

    def markdown(self) -> str:
        present = dict.fromkeys(column for row in self.rows for column in row.figures)
        columns = sorted(present, key=place)
        floored = any(row.floor for row in self.rows)

        def cells(row: Row) -> list[str]:
            figures = [figure_text(row.figures[column]) if column in row.figures else "" for column in columns]
            judged = [times_text(row.ratio), row.target, row.target and VERDICTS[row.met]]
            return [row.name, row.unit, *figures, *judged, *([row.floor, times_text(row.distance)] if floored else [])]

        headings = ["", "Unit", *columns, "Ratio", "Target", "Met", *(["Floor", "Distance"] if floored else [])]
        return markdown_table(headings, map(cells, self.all_rows), numbers=[*columns, "Ratio", "Distance"])


def place(column: str) -> int:
    """Freshet's columns come first. Another way into a peer is headed by the peer's name and a comma."""
    engine = column.partition(",")[0]
    return PEERS.index(engine) if engine in PEERS else -1


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[str] = ()) -> str:
    """The columns named in `numbers` are set to the right."""
    rule = ["---:" if heading in numbers else "---" for heading in headings]
    lines = ([cell.replace("|", r"\|") for cell in line] for line in [headings, rule, *rows])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def figure_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times_text(ratio: float | None) -> str:
    return "" if ratio is None else f"{figure_text(ratio)}x"
