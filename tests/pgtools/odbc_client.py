"""Prints what psqlODBC gives. It has a process of its own, as its OpenSSL clashes with the one that Python loads."""

import datetime
import decimal
import json
import sys

import pyodbc


def metadata(cursor):
    found = {}
    for schema, table in [("public", "sensors"), ("public", "kinds"), ("public", "Odd Name"), ("plant", "sensors")]:
        found[f"{schema}.{table}"] = {
            "tables": list(map(tuple, cursor.tables(schema=schema))),
            # The driver's own columns, which follow, hold OIDs.
            "columns": [row[:18] for row in cursor.columns(table, schema=schema)],
            "key": list(map(tuple, cursor.primaryKeys(table, schema=schema))),
            "indexes": list(map(tuple, cursor.statistics(table, schema=schema))),
            "referring": list(map(tuple, cursor.foreignKeys(table, schema=schema))),
            "referred": list(map(tuple, cursor.foreignKeys(foreignTable=table, foreignSchema=schema))),
            "identifiers": list(map(tuple, cursor.rowIdColumns(table, schema=schema))),
            "functions": list(map(tuple, cursor.procedures(schema=schema))),
        }
    return found


def round_trip(cursor):
    rows = [(n, f"é'{n}", decimal.Decimal("1.25") * n, datetime.datetime(2024, 3, 1, n, 0, 0, 500)) for n in range(5)]
    cursor.execute("CREATE TABLE t (n INT, note TEXT, price NUMERIC(10,2), ts TIMESTAMP)")
    cursor.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    cursor.commit()
    return {"written": rows, "read": list(map(tuple, cursor.execute("SELECT * FROM t WHERE n >= ? ORDER BY n", 1)))}


if __name__ == "__main__":
    task, source = sys.argv[1:]
    print(
        json.dumps(
            {"metadata": metadata, "round_trip": round_trip}[task](pyodbc.connect(source).cursor()), default=repr
        )
    )
