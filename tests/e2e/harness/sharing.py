"""Lets several processes use one cluster. It is all file locks, which a process that dies lets go of."""

import fcntl
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any


class Shared:
    """A folder on which the processes agree."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    @contextmanager
    def lock(self, name: str, *, alone: bool = True) -> Iterator[None]:
        with (self.folder / f"{name}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield

    @contextmanager
    def turn(self, *, alone: bool) -> Iterator[None]:
        """Use the cluster beside other tests, or alone."""
        with ExitStack() as held:
            # flock lets readers overtake a writer for ever. One who waits in the doorway keeps later ones out.
            with self.lock("doorway"):
                held.enter_context(self.lock("turn", alone=alone))
            yield

    def once(self, name: str, action: Callable[[], Any]) -> Any:
        """The action's result, as JSON, from whichever process came first. A failure is not repeated either."""
        record = self.folder / f"{name}.json"
        with self.lock(name):
            if not record.exists():
                try:
                    record.write_text(json.dumps({"result": action()}))
                except Exception as error:
                    record.write_text(json.dumps({"error": str(error)}))
                    raise
        outcome = json.loads(record.read_text())
        if "error" in outcome:
            raise RuntimeError(f"The step {name!r} failed in another worker: {outcome['error']}")
        return outcome["result"]

    def forget(self, name: str) -> None:
        """Have `once` do it again."""
        (self.folder / f"{name}.json").unlink(missing_ok=True)
