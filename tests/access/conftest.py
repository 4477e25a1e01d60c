import pytest

from tests.login import guarded_server, log_in


@pytest.fixture
def server(tmp_path):
    running = guarded_server(tmp_path / "data")
    yield running
    running.stop()


@pytest.fixture
def admin(server):
    client = log_in(server, "admin")
    client.rows("""
        CREATE USER alice PASSWORD 'ecila'; CREATE USER bob PASSWORD 'bob';
        CREATE TABLE salaries (id INT PRIMARY KEY, amount INT); INSERT INTO salaries VALUES (1, 100), (2, 200);
        CREATE STREAM readings (sid INT, val INT); INSERT INTO readings VALUES (1, 10);
        GRANT SELECT ON readings TO alice""")
    return client


@pytest.fixture
def alice(server, admin):
    """She may read readings, and nothing else."""
    return log_in(server, "alice")


@pytest.fixture
def bob(server, admin):
    """He has no rights."""
    return log_in(server, "bob")
