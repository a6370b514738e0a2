"""The operator's settings that bear on Viewers."""

from __future__ import annotations

from dataclasses import dataclass

from trainboard.api.settings import setting


@dataclass(frozen=True)
class ViewerSettings:
    image: str = setting("trainboard:dev", "TRAINBOARD_IMAGE", "Trainboard's own image, which built-in viewers run.")
