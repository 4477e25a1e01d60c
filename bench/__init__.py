"""Times Freshet beside ClickHouse and DuckDB. README.md gives the method."""
