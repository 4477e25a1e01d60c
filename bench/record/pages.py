"""Writes bench/results.md, and the marked parts of docs/performance.md, from the record."""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.options import MACHINE
from bench.record import summary
from bench.record.store import Record, Run
from bench.sheet import VERDICTS, markdown_table, times_text
from tests.server import CHECKOUT

RESULTS = CHECKOUT / "bench" / "results.md"
PERFORMANCE = CHECKOUT / "docs" / "performance.md"
WORST_SHOWN = 3
PREFACE = """# Results

Every figure of [results.json](results.json), from which `bench` writes this page.
[Performance](../docs/performance.md) has the method, the hardware and a summary, and [Benchmarks](README.md#workloads)
says what each workload does. Absolute figures vary between runs, by up to a half when the host is busy, so compare
only within a row.
"""


def pages(record: Record) -> dict[Path, str]:
    parts = {"ratios": ratios(record), "floors": floors(record), "hardware": hardware(record)}
    marked = re.compile(r"(<!-- drawn by bench: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    performance = marked.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n{match[3]}", PERFORMANCE.read_text())
    return {RESULTS: "\n".join(results(record)), PERFORMANCE: performance}


def results(record: Record) -> Iterator[str]:
    yield PREFACE
    for sheet in record.sheets():
        yield f"## {sheet.title}\n"
        yield "".join(map(origin, record.runs_of([sheet])))
        yield sheet.markdown()
    yield "## Not measured\n"
    yield "A variant that is not on this page has no figures at the standard size.\n"
    if missing := [f"`{name}`" for name, sheets in record.workloads.items() if not sheets]:
        yield f"These workloads have none: {', '.join(missing)}.\n"


def origin(run: Run) -> str:
    return f'`make bench ARGS="{run.arguments}"`, at commit {run.commit}. {run.note}'.rstrip() + "\n"


def ratios(record: Record) -> str:
    def marked(ratio: float) -> str:
        return f"**{times_text(ratio)}**" if ratio < 1 else times_text(ratio)

    def cells(line: summary.Line) -> list[str]:
        losses = [pair for pair in line.folded[:WORST_SHOWN] if pair[1] < 1]
        worst = ", ".join(f"{name} {marked(ratio)}" for name, ratio in losses or line.folded[:1])
        judged = [line.target, VERDICTS[line.met], record.runs[line.run].commit]
        return [line.work, marked(line.ratio), ", ".join(line.peers), worst, *judged]

    headings = ["Work", "Ratio", "Best peer", "Worst in the mean", "Target", "Met", "Commit"]
    return markdown_table(headings, map(cells, summary.lines(record.sheets())), numbers=["Ratio"])


def floors(record: Record) -> str:
    if not (measured := record.workloads.get(MACHINE)):
        return "No recorded run has measured the floors.\n"
    rates = [[row.name, *map("{:#.3g}".format, row.figures.values()), row.unit] for row in measured[0].rows]
    distances = []
    for sheet in record.sheets():
        for floor in dict.fromkeys(row.floor for row in sheet.rows if row.floor):
            found = sorted((row.distance, row.name) for row in sheet.rows if row.floor == floor and row.distance)
            ends = [f"{name} {times_text(distance)}" for distance, name in (found[0], found[-1])]
            mean = times_text(statistics.geometric_mean(distance for distance, _ in found))
            distances.append([sheet.title, floor, str(len(found)), mean, *ends])
    headings = ["Work", "Floor", "Rows", "Distance", "Nearest", "Farthest"]
    newest = markdown_table(["Floor, in the newest run", "Figure", "Unit"], rates, numbers=["Figure"])
    return f"{newest}\n{markdown_table(headings, distances, numbers=['Rows', 'Distance'])}"


def hardware(record: Record) -> str:
    commits: dict[tuple[str, str], dict[str, None]] = {}
    for run in record.runs_of(record.sheets()):
        commits.setdefault((run.machine, run.versions), {})[run.commit] = None
    return markdown_table(
        ["Machine", "Versions", "Commits"], ([*setting, ", ".join(c)] for setting, c in commits.items())
    )
