"""What the commands share: the options that choose a cluster, and how they print."""

import functools
import inspect
import re
import shlex
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from trainboard.sdk.connection import Cluster

_CLUSTER_OPTIONS: dict[str, tuple[Any, Any]] = {
    "namespace": (Annotated[str | None, typer.Option("--namespace", "-n", help="The context's, by default.")], None),
    "local": (
        Annotated[bool, typer.Option("--local", help="Use the embedded cluster, and start it if needed.")],
        False,
    ),
    "context": (Annotated[str | None, typer.Option(help="A context of the kubeconfig.")], None),
    "kubeconfig": (Annotated[Path | None, typer.Option(help="A kubeconfig other than $KUBECONFIG.")], None),
}
_CLUSTER_PARAMETERS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, (annotation, default) in _CLUSTER_OPTIONS.items()
]
_CONTEXT_PARAMETER = inspect.Parameter("ctx", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Target:
    """The cluster that the options ask for. A command checks its input first, and connects afterwards."""

    namespace: str | None = None
    local: bool = False
    context: str | None = None
    kubeconfig: Path | None = None

    def connect(self) -> "AbstractAsyncContextManager[Cluster]":
        from trainboard.sdk.connection import connect

        return connect(
            local=self.local, context=self.context, namespace=self.namespace, kubeconfig=self.kubeconfig, progress=note
        )

    def command(self, *words: str, namespace: str | None = None) -> str:
        """A command for the user to paste, which reaches the same cluster."""
        options = {"-n": namespace or self.namespace, "--context": self.context, "--kubeconfig": self.kubeconfig}
        flags = [str(word) for flag, value in options.items() if value for word in (flag, value)]
        return shlex.join(["trainboard", *words, *(["--local"] if self.local else []), *flags])


def cluster_command(command: Callable[..., Coroutine[None, None, None]]) -> Callable[..., None]:
    """Turn `async def command(target, ...)` into a Typer command that also takes the options of a Target."""

    @functools.wraps(command)
    def run(ctx: typer.Context, **arguments: Any) -> None:
        import asyncio

        target = Target(**{name: arguments.pop(name) or ctx.obj[name] for name in _CLUSTER_OPTIONS})
        asyncio.run(command(target, **arguments))

    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    return _taking(run, [_CONTEXT_PARAMETER, *own, *_CLUSTER_PARAMETERS])


def _taking(function: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Typer reads a command's options from its signature and annotations."""
    vars(function).pop("__wrapped__", None)
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("trainboard"))
        raise typer.Exit


def _remember_options(ctx: typer.Context, **options: Any) -> None:
    ctx.obj = options


_VERSION = typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)

# As with kubectl, the cluster's options may also come before the command.
root_options = _taking(
    _remember_options,
    [
        _CONTEXT_PARAMETER,
        *_CLUSTER_PARAMETERS,
        inspect.Parameter(
            "version", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, _VERSION]
        ),
    ],
)


def plain(text: str) -> str:
    """Text from the cluster, made unable to move the cursor or retitle the terminal."""
    return _CONTROL_CHARACTERS.sub("", re.sub(r"\x1b\[[0-9;]*m", "", text))


def say(text: str, color: str | None = None) -> None:
    """To standard error, which leaves standard output to results."""
    typer.secho(plain(text), err=True, fg=color)


def note(text: str) -> None:
    typer.secho(plain(text), err=True, dim=True)


def warn(text: str) -> None:
    say(f"Warning: {text}", "yellow")


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    """Columns as kubectl prints them, so that awk and cut work."""
    cells = [[plain(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join((indent + "   ".join(map(str.ljust, row, widths))).rstrip() for row in cells)
