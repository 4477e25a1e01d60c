import pytest

from tests.pgwire.clients import connect


@pytest.fixture
def pg(server):
    with connect(server) as connection:
        yield connection
