"""One embedded cluster for the whole run, and a fresh namespace for each test."""

import secrets
from contextlib import suppress

import pytest

from tests.integration.support import eventually
from trainboard.api.errors import NotFound
from trainboard.api.resources import NAMESPACE, SERVICE_ACCOUNT
from trainboard.kube import Credentials, Kube
from trainboard.local import LocalCluster


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    cluster = LocalCluster(tmp_path_factory.mktemp("home"))
    cluster.up()
    yield cluster
    cluster.down()


@pytest.fixture
async def kube(local):
    async with Kube(await Credentials.from_kubeconfig(local.kubeconfig)) as kube:
        yield kube


@pytest.fixture
async def namespace(kube):
    """Deleted afterwards, which stops whatever the test left running."""
    name = f"test-{secrets.token_hex(4)}"
    await kube.create(NAMESPACE, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    await eventually(lambda: kube.find(SERVICE_ACCOUNT, name, "default"))
    yield name
    with suppress(NotFound):
        await kube.delete(NAMESPACE, None, name)
