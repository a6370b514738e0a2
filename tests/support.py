"""What the integration and end-to-end tests share."""

import secrets
from contextlib import asynccontextmanager, suppress

from tests.integration.support import eventually
from trainboard.api.errors import NotFound
from trainboard.api.resources import NAMESPACE, SERVICE_ACCOUNT
from trainboard.kube import Credentials, Kube


@asynccontextmanager
async def connected(kubeconfig):
    async with Kube(await Credentials.from_kubeconfig(kubeconfig)) as kube:
        yield kube


@asynccontextmanager
async def fresh_namespace(kube):
    """Deleted afterwards, which stops whatever the test left running."""
    name = f"test-{secrets.token_hex(4)}"
    await kube.create(NAMESPACE, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    try:
        await eventually(lambda: kube.find(SERVICE_ACCOUNT, name, "default"))
        yield name
    finally:
        with suppress(NotFound):
            await kube.delete(NAMESPACE, None, name)
