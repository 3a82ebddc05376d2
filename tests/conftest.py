import shutil
from contextlib import closing

import pytest
from hypothesis import settings

from tests.harness.deployment import Deployment
from tests.harness.servers import Postgres, Redis, postgres_binaries
from tests.needs import need
from tests.synthetic import as_csv, clinic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def torch_only_where_it_is_used():
    """Loading it takes a worker longer than most tests take. Without a driver, no GPU is worth looking for."""
    with pytest.MonkeyPatch.context() as environment:
        if not shutil.which("nvidia-smi"):
            environment.setenv("CUDA_VISIBLE_DEVICES", "")
        environment.setitem(Deployment.DEFAULTS, "preload", "false")
        yield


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


@pytest.fixture(scope="module")
def shared_embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded")) as deployment:
        yield with_model(deployment, workers=0)


@pytest.fixture(scope="module")
def shared_scaled(tmp_path_factory, postgres):
    need(shutil.which("redis-server"), "Redis is not installed")
    folder, database = tmp_path_factory.mktemp("scaled"), postgres.new_database()
    with closing(Redis()) as broker, Deployment(folder, database_url=database, broker_url=broker.url) as deployment:
        yield with_model(deployment, workers=2)


def with_model(deployment, workers):
    deployment.api = deployment.serve()
    for _ in range(workers):
        deployment.worker()
    deployment.api.train(as_csv(clinic()), "clinic")
    return deployment


@pytest.fixture(params=["embedded", "scaled"])
def running(request):
    """A deployment of each kind that one file's tests share, with a model named `clinic`.

    Files share none: which of them run in the same process differs from run to run, and so would what they find there.
    """
    return request.getfixturevalue(f"shared_{request.param}")


@pytest.fixture
def api(running):
    return running.api
