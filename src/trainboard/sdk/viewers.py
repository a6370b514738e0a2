"""Reaching viewers."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from trainboard.api.core import Pod
from trainboard.api.errors import ClusterError, InputError, WaitTimeout
from trainboard.api.meta import Key
from trainboard.api.resources import POD, TFJOB, VIEWER
from trainboard.api.tfjob import tensorboard_name
from trainboard.api.viewer import Viewer, pod_selector
from trainboard.kube.portforward import forward
from trainboard.sdk import objects
from trainboard.sdk.connection import Cluster, Progress, quietly
from trainboard.sdk.watching import next_change, watching


async def viewer_for(cluster: Cluster, name: str) -> str:
    """The name of the Viewer that a user means: one of that name, or else that job's TensorBoard."""
    found = await objects.find(cluster, name, [VIEWER, TFJOB])
    if found.resource == VIEWER:
        return found.metadata.name
    if "tensorboard" not in found.object.spec:
        raise InputError(f"The job {found.metadata.name} has no TensorBoard. Add spec.tensorboard.logDir to it.")
    if (board := found.object.status.get("tensorboard", {})).get("phase") == "Failed":
        raise ClusterError(f"The TensorBoard of {found.metadata.name} has failed: {board.get('message')}")
    return tensorboard_name(found.metadata.name)


async def until_ready(
    cluster: Cluster, namespace: str, name: str, *, timeout: float | None = None, progress: Progress = quietly
) -> Viewer:
    key, changed, said = Key(namespace, name), asyncio.Event(), ""
    try:
        async with asyncio.timeout(timeout), watching(cluster.kube, VIEWER, Viewer, key, changed) as cache:
            while (viewer := cache.get(key)) is None or viewer.status.phase != "Ready":
                if viewer and viewer.status.phase == "Failed":
                    raise ClusterError(f"The viewer {name} has failed: {viewer.status.message}")
                if viewer and viewer.status.message not in ("", said):
                    progress(said := viewer.status.message)
                await next_change(changed)
            return viewer
    except TimeoutError:
        raise WaitTimeout(f"The viewer {name} is not ready after {timeout:g}s. {said}") from None


async def ready_pod(cluster: Cluster, viewer: Viewer) -> Pod:
    listed = await cluster.kube.list(POD, viewer.metadata.namespace, labels=pod_selector(viewer.metadata.name))
    if pod := next((pod for pod in msgspec.convert(listed, list[Pod]) if pod.ready), None):
        return pod
    raise ClusterError(f"The viewer {viewer.metadata.name} has no ready pod. {viewer.status.message}")


async def direct_url(cluster: Cluster, namespace: str, name: str) -> str | None:
    """On the embedded cluster a viewer listens on this machine, so its URL outlives the command that prints it."""
    if cluster.local is None:
        return None
    viewer = msgspec.convert(await cluster.kube.get(VIEWER, namespace, name), Viewer)
    pod = await ready_pod(cluster, viewer)
    address = cluster.local.server_address(pod.metadata.uid, pod.spec.containers[0].name)
    return f"http://{address}{viewer.status.path}" if address else None


@asynccontextmanager
async def opened(cluster: Cluster, viewer: Viewer, *, port: int = 0) -> AsyncIterator[str]:
    """A URL on this machine that reaches the viewer until the block ends, also after its pod is replaced."""

    async def target() -> tuple[Key, int]:
        return (await ready_pod(cluster, viewer)).metadata.key, viewer.status.port

    async with forward(cluster.kube, target, port) as local_port:
        yield f"http://127.0.0.1:{local_port}{viewer.status.path}"
