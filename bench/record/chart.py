"""Draws the ratios. The same record gives the same bytes."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.record.summary import Line
from bench.sheet import times_text
from tests.server import CHECKOUT

FILE = CHECKOUT / "docs" / "performance.svg"
WIN, LOSS, INK = "#8fbbdc", "#f0a07c", "#222222"
STYLE = {"svg.hashsalt": "freshet", "svg.fonttype": "none", "font.size": 9}


def draw(lines: Sequence[Line], file: Path = FILE) -> None:
    """A bar runs from 1 to its line's ratio, and a tick marks each row that a mean stands for."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(10, 1 + 0.22 * len(lines)), layout="constrained")
        axes, places = figure.subplots(), range(len(lines))
        colours = [WIN if line.ratio >= 1 else LOSS for line in lines]
        axes.barh(places, [line.ratio - 1 for line in lines], left=1, height=0.7, color=colours, zorder=2)
        ticks = [(ratio, place) for place, line in enumerate(lines) for _, ratio in line.folded]
        axes.plot([x for x, _ in ticks], [y for _, y in ticks], "|", color=INK, markersize=6, zorder=3)
        axes.axvline(1, color=INK, linewidth=1, zorder=3)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.xaxis.set_minor_formatter("")
        axes.tick_params(axis="x", which="both", top=True, labeltop=True)
        axes.grid(color="#e8e8e8", linewidth=0.6)
        axes.set_yticks(places, [line.work for line in lines])
        axes.set_ylim(len(lines) - 0.4, -0.6)
        axes.secondary_yaxis("right").set_yticks(places, [times_text(line.ratio) for line in lines])
        axes.set_xlabel("Times better than the best peer. Left of 1x is a loss.")
        figure.savefig(file, metadata={"Date": None, "Creator": None})
