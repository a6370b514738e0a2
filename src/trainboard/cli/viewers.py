"""The commands that reach viewers."""

from typing import Annotated

import typer

from trainboard.cli.common import Target, cluster_command, note


@cluster_command
async def open_viewer(
    target: Target,
    name: Annotated[str, typer.Argument(help="A viewer's name, or a job's for its TensorBoard.", show_default=False)],
    browser: Annotated[bool, typer.Option(help="Show it in a web browser.")] = True,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The local port. Default: a free one.")] = 0,
) -> None:
    """Open a viewer, or a job's TensorBoard. The URL is the first line of output, and works until Ctrl-C."""
    import asyncio
    import webbrowser

    from trainboard.sdk import viewers

    async with target.connect() as cluster:
        name = await viewers.viewer_for(cluster, name)
        viewer = await viewers.until_ready(cluster, cluster.namespace, name, progress=note)
        async with viewers.opened(cluster, viewer, port=port) as url:
            typer.echo(url)
            note("Press Ctrl-C to close the connection. The viewer keeps running.")
            if browser:
                await asyncio.to_thread(webbrowser.open, url)
            await asyncio.Future()
