"""``nngraph schema``."""

from pathlib import Path

import click

from nngraph.cli import arguments


@click.command()
@arguments.writes(help="Write it to this file instead.")
def schema(output: Path | None) -> None:
    """Print the JSON Schema of a spec, for an editor to complete and check it."""
    from nngraph.spec.schema import schema_text, write_schema

    if output:
        write_schema(output)
    else:
        click.echo(schema_text(), nl=False)
