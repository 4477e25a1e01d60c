"""DuckDB, as the tests' oracle."""

import duckdb


def new_duckdb(**settings: bool) -> duckdb.DuckDBPyConnection:
    """On several threads, DuckDB 1.5.5 now and then crashes the process in a join."""
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False, **settings})
