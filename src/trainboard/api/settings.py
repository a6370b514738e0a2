"""How a field of a settings dataclass declares its variable and its help. Its flag is its name."""

from __future__ import annotations

import dataclasses
from typing import TypeVar

T = TypeVar("T", str, int, bool)


def setting(default: T, variable: str, help: str, *, pattern: str = "", expected: str = "") -> T:
    """A value that is given must match `pattern`, which `expected` puts in words."""
    metadata = {"variable": variable, "help": help, "pattern": pattern, "expected": expected}
    return dataclasses.field(default=default, metadata=metadata)
