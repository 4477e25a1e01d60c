"""Uses the flightsql-dbapi dialect against the URL in its one argument. It needs SQLAlchemy 1.4, so it is a program."""

import sys
from datetime import datetime

import flightsql.sqlalchemy  # noqa: F401 (it registers the dialect)
import sqlalchemy as sa

for prepared in ("off", "on"):
    features = f"&feature-sqlalchemy-prepared-statements={prepared}&feature-sqlalchemy-primary-keys=on"
    engine = sa.create_engine(sys.argv[1] + features)
    inspector = sa.inspect(engine)
    assert "public" in inspector.get_schema_names()
    assert sorted(inspector.get_table_names("public")) == ["a1b", "a_b", "recent"]
    table = sa.Table("a_b", sa.MetaData(), schema="public", autoload_with=engine)
    assert [(column.name, column.type.python_type) for column in list(table.columns)[:4]] == [
        *[("id", int), ("name", str), ("ts", datetime), ("val", float)]
    ]
    assert [column.name for column in table.primary_key] == ["id"]
    with engine.connect() as connection:
        connection.execute(table.insert().values(id=9, name="it's", val=0.5))
        query = sa.select(table.c.name, table.c.val).where(table.c.id > 1).order_by(table.c.id).limit(5)
        assert connection.execute(query).fetchall() == [("two", 2.5), ("it's", 0.5)]
        connection.execute(table.delete().where(table.c.name == "it's"))
        assert connection.execute(sa.select(sa.func.count()).select_from(table)).scalar() == 2
