"""Feeds the Viewer decisions from the caches."""

from __future__ import annotations

from trainboard.operator.wiring import Wiring


async def wire(wiring: Wiring) -> None:
    """Add the controllers for Viewers, and for the layers onto them, that the settings switch on."""
