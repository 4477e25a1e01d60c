"""Holds every engine to the same answers."""

from collections.abc import Hashable, MutableMapping

import numpy as np
import pyarrow as pa

from bench.engines.engine import DATAFUSION

# Sums of floats depend on the order of addition. All else must match exactly.
TOLERANCE = 1e-9
# A quotient or an average of decimals has at least this scale in Freshet, and is a float in DuckDB.
QUOTIENT_SCALE = 9
ROUNDING = 0.5 * 10.0**-QUOTIENT_SCALE
# DataFusion cuts them off at six decimals.
COARSER = {DATAFUSION: 1e-6}


class WrongAnswer(Exception):
    pass


class Answers:
    """The first answer that was given to each question, and who gave it."""

    def __init__(self, known: MutableMapping[Hashable, tuple[str, pa.Table]]) -> None:
        self._known = known

    def check(self, question: Hashable, engine: str, answer: pa.Table, ordered: bool = False) -> None:
        answer = canonical(answer, ordered)
        known = self._known.get(question)
        if known is None:
            self._known[question] = (engine, answer)
        elif problem := difference(answer, known[1], max(COARSER.get(by, ROUNDING) for by in (engine, known[0]))):
            raise WrongAnswer(f"{question}: {engine} has {problem} from {known[0]}")

    def forget(self) -> None:
        """Starts afresh, for other rows."""
        self._known.clear()


def canonical(answer: pa.Table, ordered: bool) -> pa.Table:
    """Removes what engines are free to differ in: names, widths, encodings, and an order that was not asked for."""
    table = pa.table({str(i): canonical_column(column) for i, column in enumerate(answer.columns)})
    if ordered or not table.num_rows:
        return table
    # Floats sort last, so that rounding cannot reorder rows that other columns tell apart.
    keys = sorted(table.schema, key=lambda field: pa.types.is_floating(field.type))
    return table.sort_by([(field.name, "ascending") for field in keys])


def canonical_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(column.type.index_type, plain_text(column.type.value_type)))
        column = column.cast(column.type.value_type)
    column = column.cast(plain_text(column.type))
    if column.type == pa.uint32():  # ClickHouse's DateTime
        column = column.cast(pa.int64()).cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_decimal(column.type) and column.type.scale >= QUOTIENT_SCALE:
        return column.cast(pa.float64())
    # Decimals hold the sums of integers too.
    if pa.types.is_integer(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.decimal128(38, 9))
    return column


def plain_text(kind: pa.DataType) -> pa.DataType:
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind


def with_floats_of(other: pa.Table, table: pa.Table) -> pa.Table:
    """Engines differ on which results are floats, as with the year of a date."""
    for index, (ours, theirs) in enumerate(zip(table.schema, other.schema, strict=False)):
        if pa.types.is_decimal(ours.type) and pa.types.is_floating(theirs.type):
            table = table.set_column(index, ours.name, table[index].cast(theirs.type))
    return table


def difference(got: pa.Table, expected: pa.Table, rounding: float = ROUNDING) -> str | None:
    """Describes the first difference between two canonical answers."""
    if got.num_rows != expected.num_rows:
        return f"{got.num_rows} rows, against {expected.num_rows}"
    if not got.num_rows:
        return None
    got, expected = with_floats_of(expected, got), with_floats_of(got, expected)
    if got.schema.types != expected.schema.types:
        return f"the types {got.schema.types}, against {expected.schema.types}"
    for index, (ours, theirs) in enumerate(zip(got.columns, expected.columns, strict=True)):
        if ours.equals(theirs):
            continue
        left, right = ours.to_numpy(), theirs.to_numpy()
        same = (
            np.isclose(left, right, rtol=TOLERANCE, atol=rounding) if pa.types.is_floating(ours.type) else left == right
        )
        same |= ours.is_null().to_numpy() & theirs.is_null().to_numpy()
        if not same.all():
            row = int(same.argmin())
            return f"{ours[row]} in row {row}, column {index}, against {theirs[row]}"
    return None
