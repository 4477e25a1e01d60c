"""Polars, in process, on frames in memory. It is at its best without SQL, so the kernels are spelt here."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl
import pyarrow as pa

from bench.engines.engine import POLARS, InMemory
from bench.query import Statement
from bench.table import Table

Frames = Mapping[str, pl.LazyFrame]

BID, PRICE, COUNT = pl.col("bid"), pl.col("price"), pl.len().cast(pl.Int64)


def with_quotes(rows: pl.LazyFrame, quotes: pl.LazyFrame) -> pl.LazyFrame:
    return rows.join_asof(quotes, on="ts", by="sym", check_sortedness=False).drop_nulls("bid")


def over_quotes(window: pl.Expr) -> Callable[[Frames], pl.LazyFrame]:
    """The rows are in time order, so a window needs no order of its own."""
    return lambda frames: frames["quotes"].select(COUNT, (BID * window.over("sym")).sum())


def top_three(frames: Frames) -> pl.LazyFrame:
    tops = frames["quotes"].group_by("sym").agg(BID.top_k(3)).explode("bid")
    return tops.select("sym", BID.rank("ordinal", descending=True).over("sym").cast(pl.Int64).alias("place"), "bid")


def bars(frames: Frames) -> pl.LazyFrame:
    parts = {"opening": PRICE.first(), "high": PRICE.max(), "low": PRICE.min(), "closing": PRICE.last()}
    minutes = frames["trades"].group_by("sym", pl.col("ts").dt.truncate("1m"))
    return minutes.agg(**parts, volume=pl.col("size").sum()).select(COUNT, pl.col(*parts, "volume").sum())


KERNELS: dict[str, Callable[[Frames], pl.LazyFrame]] = {
    "asof": lambda f: with_quotes(f["trades"], f["quotes"]).select(COUNT, (pl.col("size") * BID).sum()),
    "asof-probes": lambda f: with_quotes(f["probes"], f["quotes"]).select("ts", "sym", "bid"),
    "moving-average": over_quotes(BID.rolling_mean(100, min_samples=1)),
    "lag": over_quotes(BID.shift()),
    "top-3": top_three,
    "ohlc": bars,
    "join-small": lambda f: f["quotes"].join(f["symbols"], on="sym").group_by("sector").agg(BID.sum()),
    "join-large": lambda f: f["quotes"].join(f["accounts"], on="account").select(COUNT, (BID * pl.col("fee")).sum()),
}


class Polars(InMemory):
    """A statement is the name of a kernel, and then `streaming` or `in-memory` for the executor that runs it."""

    name = POLARS

    def __init__(self) -> None:
        super().__init__()
        self._frames: dict[str, pl.LazyFrame] = {}

    def define(self, sql: str) -> None:
        raise NotImplementedError("Polars is given no SQL")

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        frame = pl.DataFrame(pa.Table.from_batches(batches)).cast({pl.String: pl.Categorical}).rechunk()
        self._frames[table.name] = (frame.sort("ts") if table.timed else frame).lazy()

    def query(self, statement: Statement) -> pa.Table:
        kernel, executor = statement.sql.split()
        plan = KERNELS[kernel](self._frames)
        return plan.collect(engine="streaming" if executor == "streaming" else "in-memory").to_arrow()
