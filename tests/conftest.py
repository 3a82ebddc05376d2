import shutil
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from tests.harness.deployment import Deployment
from tests.harness.servers import Postgres, Redis, postgres_binaries
from tests.needs import need
from tests.synthetic import as_csv, clinic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    need(postgres_binaries(), "Postgres is not installed")
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def redis():
    need(shutil.which("redis-server"), "Redis is not installed")
    server = Redis()
    yield server
    server.close()


@pytest.fixture
def embedded(tmp_path):
    with Deployment(tmp_path, lease_seconds=4) as deployment:
        yield deployment


@pytest.fixture
def scaled(tmp_path, postgres, redis):
    with Deployment(
        tmp_path, database_url=postgres.new_database(), broker_url=redis.url, lease_seconds=4
    ) as deployment:
        yield deployment


@pytest.fixture(scope="session", params=["embedded", "scaled"])
def running(request, tmp_path_factory):
    """A deployment of each kind that tests share, with a model named `clinic`."""
    with ExitStack() as stack:
        addresses = {}
        if request.param == "scaled":
            need(shutil.which("redis-server"), "Redis is not installed")
            addresses["database_url"] = request.getfixturevalue("postgres").new_database()
            addresses["broker_url"] = stack.enter_context(closing(Redis())).url
        deployment = stack.enter_context(Deployment(tmp_path_factory.mktemp(request.param), **addresses))
        deployment.api = deployment.serve()
        if addresses:
            deployment.worker()
            deployment.worker()
        deployment.api.train(as_csv(clinic()), "clinic")
        yield deployment


@pytest.fixture
def api(running):
    return running.api
