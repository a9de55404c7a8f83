"""``nngraph draw``."""

from pathlib import Path

import click

from nngraph.cli import arguments


@click.command()
@arguments.spec
@click.option(
    "-o",
    "--output",
    type=arguments.FILE,
    required=True,
    callback=arguments.output,
    help="The picture to write: .svg, .png, .pdf or .dot.",
)
def draw(spec: Path, output: Path) -> None:
    """Draw the network as a diagram."""
    from nngraph.network import load

    load(spec).draw(output)
