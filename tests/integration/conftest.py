"""One embedded cluster for the whole run, and a fresh namespace for each test."""

import pytest

from tests.support import connected, fresh_namespace
from trainboard.local import LocalCluster


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    cluster = LocalCluster(tmp_path_factory.mktemp("home"))
    cluster.up()
    yield cluster
    cluster.down()


@pytest.fixture
async def kube(local):
    async with connected(local.kubeconfig) as kube:
        yield kube


@pytest.fixture
async def namespace(kube):
    async with fresh_namespace(kube) as name:
        yield name
