"""Compares the rows that different engines and clients give."""

import math
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa


def plain(value):
    """Returns one form of a value, whichever client read it."""
    if isinstance(value, pa.MonthDayNano):
        return timedelta(days=30 * value.months + value.days, microseconds=value.nanoseconds // 1000)
    if isinstance(value, list):
        return str(value)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return float(value)
    return value


def sort_key(row):
    """Floats that differ only by rounding must not decide the order, until nothing else does."""
    rounded = [(value is None, round(value, 5) if isinstance(value, float) else value) for value in row]
    return rounded, [value for value in row if isinstance(value, float)]


def same_value(a, b):
    return a == b or (isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-7))


def same_rows(ours, theirs, ordered=False):
    ours, theirs = ([tuple(map(plain, row)) for row in rows] for rows in (ours, theirs))
    if not ordered:
        ours, theirs = sorted(ours, key=sort_key), sorted(theirs, key=sort_key)
    return len(ours) == len(theirs) and all(all(map(same_value, *rows)) for rows in zip(ours, theirs, strict=True))
