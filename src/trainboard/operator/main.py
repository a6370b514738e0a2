"""Starts the controllers that the settings ask for."""

from __future__ import annotations

import asyncio
import logging

from trainboard.api.errors import ClusterError, NotFound
from trainboard.kube import Kube
from trainboard.operator import viewers
from trainboard.operator.jobs import JobController
from trainboard.operator.settings import Settings
from trainboard.operator.wiring import Wiring

log = logging.getLogger(__name__)


async def run_operator(kube: Kube, settings: Settings) -> None:
    """Run until cancelled."""
    wiring = Wiring(kube, settings)
    await wire_controllers(wiring)
    for cache in wiring.caches.values():
        try:
            await cache.relist()
        except NotFound as error:
            raise ClusterError(f"The CRD {cache.resource.name} is not installed.") from error
    async with asyncio.TaskGroup() as tasks:
        for cache in wiring.caches.values():
            tasks.create_task(cache.run())
        for controller in wiring.controllers:
            tasks.create_task(controller.run())
        for task in wiring.tasks:
            tasks.create_task(task())
        log.info("Running: %s", ", ".join(controller.name for controller in wiring.controllers))
        await asyncio.Future()


async def wire_controllers(wiring: Wiring) -> None:
    if wiring.settings.enable_tfjob:
        JobController(wiring)
    await viewers.wire(wiring)
