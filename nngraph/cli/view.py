"""``nngraph view``."""

from pathlib import Path

import click

from nngraph.cli import arguments, terminal
from nngraph.errors import Error


@click.command()
@arguments.spec
@click.argument("data", type=arguments.FILE, required=False)
@arguments.writes(help="Write the page to this .html file, which works offline, instead of serving it.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
@click.option("--browser/--no-browser", default=None, help="Open the page. Default: when run in a terminal.")
@arguments.seed
def view(
    spec: Path, data: Path | None, output: Path | None, port: int, browser: bool | None, seed: int | None
) -> None:
    """Explore the network on a page that follows each edit of SPEC.

    The first samples of DATA, or else of the training data, are there to be run.
    """
    if output:
        _write(spec, data, output, seed)
    else:
        _serve(spec, data, port, terminal.is_terminal() if browser is None else browser, seed)


def _write(spec: Path, data: Path | None, output: Path, seed: int | None) -> None:
    from nngraph.network import load
    from nngraph.page.offline import write

    if output.suffix.lower() not in (".html", ".htm"):
        raise Error("a page is a .html file. For a picture, use `nngraph draw`.", place=str(output))
    write(load(spec, seed=seed), output, data)


def _serve(spec: Path, data: Path | None, port: int, browser: bool, seed: int | None) -> None:
    from nngraph.page.live import Live
    from nngraph.page.server import listen, serve

    live = Live(spec, data, seed)
    with listen(port) as listener:
        address = "http://{}:{}/".format(*listener.getsockname())
        terminal.say(f"Showing {spec} at {address} until Ctrl-C.")
        if browser:
            click.launch(address)
        serve(live, listener)
