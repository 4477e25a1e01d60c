"""Random GRANTs and REVOKEs must leave each user able to do just what PostgreSQL lets it."""

import random

import psycopg
import pytest
from pyarrow import ArrowException

from tests.login import log_in

USERS = ["anna", "bert", "cleo"]
SET_UP = """
    CREATE SCHEMA s; CREATE TABLE s.t (k INT PRIMARY KEY, v INT); CREATE TABLE u (k INT); CREATE SEQUENCE s.n;
    CREATE VIEW w AS TABLE s.t; CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM s.t';
    GRANT USAGE ON SCHEMA s TO anna, cleo"""
ON_TABLES = ["SELECT", "SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE"]
PRIVILEGES = {
    "s.t": ON_TABLES,
    "u": ON_TABLES,
    "w": ["SELECT"],
    "SCHEMA s": ["USAGE", "CREATE"],
    "SEQUENCE s.n": ["USAGE", "UPDATE"],
}
PROBES = [
    *("TABLE s.t", "TABLE w", "SELECT f()", "SELECT * FROM u JOIN s.t USING (k)", "TABLE u FOR UPDATE"),
    *("INSERT INTO u VALUES (1)", "INSERT INTO u VALUES (1) RETURNING k", "INSERT INTO u VALUES (1) RETURNING 1"),
    *("INSERT INTO u SELECT k FROM w", "INSERT INTO s.t VALUES (1) ON CONFLICT DO NOTHING"),
    "INSERT INTO s.t VALUES (1) ON CONFLICT (k) DO NOTHING",
    "INSERT INTO s.t VALUES (1) ON CONFLICT (k) DO UPDATE SET v = 1",
    *("UPDATE s.t SET v = 1", "UPDATE s.t SET v = v", "UPDATE s.t SET v = 1 FROM u WHERE u.k = 1"),
    *("DELETE FROM u", "DELETE FROM u WHERE k = 1", "TRUNCATE u", "SELECT nextval('s.n')", "SELECT setval('s.n', 1)"),
    *("CREATE TABLE s.mine (k INT); DROP TABLE s.mine", "CREATE TABLE mine (k INT)", "DROP VIEW w"),
]


def random_change(draw):
    """Returns who runs a statement, and the statement. Cleo has her rights from other users alone."""
    on = draw.choice([*PRIVILEGES, "s.t", "u"])
    right = f"{draw.choice(PRIVILEGES[on])} ON {on}"
    if draw.random() < 0.3:
        return draw.choice(USERS[:2]), draw.choice([f"GRANT {right} TO cleo"] * 3 + [f"REVOKE {right} FROM cleo"])
    user = draw.choice(USERS[:2])
    return "admin", draw.choice(
        [
            *[f"GRANT {right} TO {user}", f"GRANT {right} TO {user} WITH GRANT OPTION"] * 2,
            f"GRANT ALL ON {on} TO {user} WITH GRANT OPTION",
            f"GRANT {right} TO PUBLIC",
            f"GRANT {draw.choice(ON_TABLES)} ON ALL TABLES IN SCHEMA s TO {user}",
            f"REVOKE {right} FROM {draw.choice([user, 'PUBLIC'])}",
            f"REVOKE ALL ON {on} FROM {user} CASCADE",
            f"REVOKE GRANT OPTION FOR {right} FROM {user} CASCADE",
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_random_grants(server, admin, postgres, seed):
    names = {user: f"{user}{seed}" for user in USERS}

    def spelt(sql):
        for user, name in names.items():
            sql = sql.replace(user, name)
        return sql

    set_up = spelt("".join(f"CREATE USER {user} PASSWORD 'p';" for user in USERS) + SET_UP)
    # A statement that PostgreSQL has prepared does not look at its schema again.
    postgres.prepare_threshold = None
    admin.rows(set_up)
    postgres.execute(set_up)
    clients = {user: log_in(server, name, "p") for user, name in names.items()} | {"admin": admin}

    def outcomes(user, sql):
        postgres.execute(f"SET ROLE {names.get(user, 'NONE')}")
        found = []
        for run in (clients[user].rows, postgres.execute):
            try:
                run(spelt(sql))
                found.append(True)
            except (ArrowException, psycopg.Error):
                found.append(False)
        return found

    draw, history, allowed = random.Random(seed), [], 0
    for step in range(90):
        user, sql = random_change(draw)
        history.append((user, sql))
        ours, theirs = outcomes(user, sql)
        # PostgreSQL only warns a user who lacks the grant option.
        assert ours == theirs or (user != "admin" and theirs), history
        for user in USERS if step % 10 == 9 else []:
            for probe in PROBES:
                ours, theirs = outcomes(user, probe)
                assert ours == theirs, (user, probe, history)
                allowed += ours
    assert allowed > 50
