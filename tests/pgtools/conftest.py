import pytest

from tests.pgtools.twins import DEFINITIONS, Twins, connect
from tests.server import Server


@pytest.fixture(scope="package")
def twins(tmp_path_factory, postgres_server):
    """Freshet and PostgreSQL, with the same definitions under the same names. Tests leave them as they were."""
    with postgres_server.new_database() as admin:
        admin.execute("CREATE USER freshet SUPERUSER CREATEROLE")
        admin.execute("CREATE DATABASE freshet OWNER freshet")
        server = Server(tmp_path_factory.mktemp("twins"))
        try:
            both = Twins(server.pg_port, postgres_server.port)
            for port in both:
                with connect(port) as connection:
                    connection.execute(DEFINITIONS.encode())
            with connect(postgres_server.port) as connection:
                connection.execute("ALTER SCHEMA public OWNER TO freshet")
            yield both
        finally:
            server.stop()
            admin.execute("DROP DATABASE freshet WITH (FORCE)")
            admin.execute("DROP USER freshet")
