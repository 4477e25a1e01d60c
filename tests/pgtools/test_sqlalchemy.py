"""SQLAlchemy's PostgreSQL dialect over psycopg, and pandas over that."""

import os

import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy.engine.reflection import ObjectKind

from tests.pgtools.twins import connect

pytestmark = pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")


def engine(port: int) -> sa.Engine:
    return sa.create_engine(f"postgresql+psycopg://freshet@127.0.0.1:{port}/freshet", poolclass=sa.NullPool)


def reflected(port, schema):
    with engine(port).connect() as connection:
        inspector = sa.inspect(connection)
        listings = ["table_names", "view_names", "materialized_view_names", "sequence_names", "enums", "domains"]
        details = ["columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints"]
        found = {name: sorted(getattr(inspector, f"get_{name}")(schema)) for name in listings}
        for name in [*details, "table_comment", "table_options"]:
            by_table = getattr(inspector, f"get_multi_{name}")(schema, kind=ObjectKind.ANY)
            found[name] = sorted(map(repr, by_table.items()))
        return found


@pytest.mark.parametrize("schema", [None, "plant"])
def test_the_same_reflection(twins, schema):
    assert reflected(twins.freshet, schema) == reflected(twins.postgres, schema)


def test_single_questions(twins):
    inspector = sa.inspect(engine(twins.freshet))
    assert inspector.default_schema_name == "public"
    assert inspector.get_schema_names() == ["information_schema", "plant", "public", "system"]
    assert inspector.has_table("Odd Name")
    assert not inspector.has_table("kinds", "plant")
    assert inspector.has_sequence("tickets")
    assert inspector.has_index("sensors", "sensors_place")
    assert "WHERE region = 'north'" in inspector.get_view_definition("north")


def test_reflected_tables_can_be_created_again(twins, server):
    tables = sa.MetaData()
    tables.reflect(engine(twins.freshet))
    tables.create_all(engine(server.pg_port))
    assert reflected(server.pg_port, None)["indexes"][-1] == reflected(twins.freshet, None)["indexes"][-1]
    with engine(server.pg_port).begin() as connection:
        sensors = tables.tables["sensors"]
        assert connection.execute(sensors.insert().values(serial_no="a")).inserted_primary_key == (1,)
        assert connection.execute(sa.select(sensors.c.region, sensors.c.floor)).all() == [("none", 1)]


def test_a_data_frame_goes_there_and_back(server):
    frame = pd.DataFrame(
        {
            "Time": pd.date_range("2024-03-01", periods=3, freq="h", tz="UTC", unit="us"),
            "sid": [1, 2, 3],
            "value": [1.5, None, -2.0],
            "note": ["a", "it's", None],
            "ok": [True, False, True],
        }
    )
    freshet = engine(server.pg_port)
    frame.to_sql("Readings", freshet)
    frame.head(1).to_sql("Readings", freshet, if_exists="replace", index=False)
    frame.tail(2).to_sql("Readings", freshet, if_exists="append", index=False, method="multi")
    with pytest.raises(ValueError, match="already exists"):
        frame.to_sql("Readings", freshet)
    pd.testing.assert_frame_equal(pd.read_sql("Readings", freshet).sort_values("sid", ignore_index=True), frame)
    pd.testing.assert_frame_equal(pd.read_sql('SELECT * FROM "Readings" ORDER BY sid', freshet), frame)


def test_many_tables(server):
    count = 1000 if os.environ.get("FRESHET_TEST_LONG") else 30
    with connect(server.pg_port) as connection:
        for n in range(count):
            connection.execute(f"CREATE TABLE t{n} (id SERIAL PRIMARY KEY, a TEXT UNIQUE, c{n} INT CHECK (c{n} > 0))")
    tables = sa.MetaData()
    tables.reflect(engine(server.pg_port))
    assert {name: (table.c.keys(), len(table.constraints)) for name, table in tables.tables.items()} == {
        f"t{n}": (["id", "a", f"c{n}"], 3) for n in range(count)
    }
