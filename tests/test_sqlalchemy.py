"""Both SQLAlchemy dialects, logged in."""

import os
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa

from tests.login import guarded_server, log_in
from tests.server import CHECKOUT


@pytest.fixture
def site(tmp_path):
    """The address of a server with some tables, and a token for it."""
    server = guarded_server(tmp_path)
    [token] = log_in(server, "admin").column("""
        CREATE TABLE a1b (other TEXT); CREATE USER tool SUPERUSER PASSWORD 'loot';
        CREATE TABLE a_b (id INT PRIMARY KEY, name VARCHAR(9) NOT NULL, ts TIMESTAMP, val DOUBLE,
            price NUMERIC(6,2), ok BOOLEAN);
        INSERT INTO a_b VALUES (1, 'one', '2024-01-01', 1.5, 1.25, true), (2, 'two', '2024-01-02', 2.5, NULL, false);
        CREATE VIEW recent AS SELECT id FROM a_b; CREATE TOKEN t FOR tool""")
    yield server.flight_url.removeprefix("grpc://"), token
    server.stop()


@pytest.mark.filterwarnings("ignore:Cannot disable autocommit")
def test_sqlalchemy_adbc(site):
    address, token = site
    engine = sa.create_engine(f"adbc+flightsql://tool:{token}@{address}?tls=false")
    inspector = sa.inspect(engine)
    assert sorted(inspector.get_table_names()) == ["a1b", "a_b"]
    assert inspector.get_view_names() == ["recent"]
    assert "public" in inspector.get_schema_names()
    table = sa.Table("a_b", sa.MetaData(), autoload_with=engine)
    assert [column.type.python_type for column in table.columns] == [int, str, datetime, float, Decimal, bool]
    with engine.begin() as connection:
        connection.execute(table.insert(), [{"id": n, "name": f"n{n}", "val": None} for n in (3, 4)])
        connection.execute(table.update().where(table.c.id == 4).values(val=4.5))
        query = sa.select(table.c.name, table.c.val).where(table.c.val > 2).order_by(table.c.id.desc()).limit(2)
        assert connection.execute(query).all() == [("n4", 4.5), ("two", 2.5)]
        frame = pd.DataFrame({"n": [1, 2], "word": ["a", "b"], "x": [0.5, 1.5]})
        frame.to_sql("frame", connection, index=False)
        pd.testing.assert_frame_equal(pd.read_sql("SELECT * FROM frame ORDER BY n", connection), frame)
    engine.dispose()


@pytest.mark.parametrize("login", ["tool:loot@{address}?", "{address}?token={token}&"])
def test_flightsql_dbapi(site, login):
    url = "datafusion+flightsql://" + login.format(address=site[0], token=site[1]) + "insecure=true"
    env = os.environ | {"PYTHONPATH": str(CHECKOUT / ".tools" / "dbapi")}
    subprocess.run(
        [sys.executable, "-P", CHECKOUT / "tests" / "dialect_checks.py", url], env=env, check=True, timeout=120
    )
