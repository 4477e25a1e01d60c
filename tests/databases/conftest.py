import os

import pytest

from tests.databases.servers import Database, MySQL, start_postgres

MYSQLS = ["mariadb", "mysql"] if os.environ.get("FRESHET_TEST_LONG") else ["mariadb"]


@pytest.fixture(scope="package")
def new_database(tmp_path_factory):
    """Returns a function from a product to an empty database. Each product's server starts when it is first used."""
    servers = {}

    def new(product):
        if product not in servers:
            folder = tmp_path_factory.mktemp(product)
            servers[product] = start_postgres() if product == "postgres" else MySQL(folder, product == "mariadb")
        return Database(servers[product])

    yield new
    for server in servers.values():
        server.stop()


@pytest.fixture(params=["postgres", *MYSQLS])
def db(request, new_database):
    return new_database(request.param)


@pytest.fixture
def pg(new_database):
    return new_database("postgres")


@pytest.fixture(params=MYSQLS)
def my(request, new_database):
    return new_database(request.param)
