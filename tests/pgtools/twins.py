"""The same definitions in Freshet and in PostgreSQL, which is the oracle for what a tool learns of them."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import psycopg

from tests.postgres import PROGRAMS

DEFINITIONS = """
CREATE SCHEMA plant;
CREATE TABLE sensors (
    sid SERIAL PRIMARY KEY,
    serial_no VARCHAR(20) NOT NULL UNIQUE,
    region TEXT NOT NULL DEFAULT 'none',
    floor INT DEFAULT 1 CHECK (floor >= 0),
    installed TIMESTAMPTZ DEFAULT now()
);
CREATE INDEX sensors_place ON sensors (region, floor);
CREATE TABLE kinds (
    b BOOLEAN, i2 SMALLINT, i4 INT, i8 BIGINT, f4 REAL, f8 DOUBLE PRECISION, n NUMERIC(10,2), t TEXT, v VARCHAR(5),
    by BYTEA, d DATE, tm TIME, ts TIMESTAMP, tz TIMESTAMPTZ, iv INTERVAL, u UUID, j JSON, jb JSONB,
    ints INT[], texts VARCHAR(3)[], numbers NUMERIC(5,1)[]
);
CREATE TABLE "Odd Name" (
    id BIGINT GENERATED ALWAYS AS IDENTITY, "order" INT, "a""b" TEXT, "é" INT, PRIMARY KEY ("order", id)
);
CREATE TABLE plant.sensors (line INT, place INT, note TEXT, PRIMARY KEY (place, line), UNIQUE (note, line));
CREATE SEQUENCE tickets AS INT START 5 INCREMENT 2 MAXVALUE 99 CYCLE;
CREATE VIEW north AS SELECT sid, serial_no FROM sensors WHERE region = 'north';
CREATE MATERIALIZED VIEW floors AS SELECT count(*) AS sensors, max(floor) AS top FROM sensors;
CREATE FUNCTION fahrenheit(celsius DOUBLE PRECISION, shift INT DEFAULT 32) RETURNS DOUBLE PRECISION
    LANGUAGE SQL AS $$SELECT celsius * 1.8 + shift$$;
CREATE FUNCTION on_floor(INT) RETURNS TABLE (id INT, place TEXT)
    LANGUAGE SQL AS $$SELECT sid, region FROM sensors WHERE floor = $1$$;
"""


class Twins(NamedTuple):
    """The two ports."""

    freshet: int
    postgres: int


def connect(port: int, user: str = "freshet", password: str = "") -> psycopg.Connection:
    return psycopg.connect(host="127.0.0.1", port=port, user=user, password=password, dbname="freshet", autocommit=True)


def psql(port: int, command: str, program: Path = PROGRAMS / "psql") -> str:
    """Freshet has no table access methods, so psql is told to leave them out."""
    address = f"postgresql://freshet@127.0.0.1:{port}/freshet?client_encoding=UTF8"
    done = subprocess.run(
        [program, "-X", "-v", "HIDE_TABLEAM=on", "-c", command, address],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert not done.stderr
    return done.stdout
