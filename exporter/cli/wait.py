"""`wait`: follows a release until it runs or fails."""

import click


@click.command()
def wait() -> None:
    """Wait until a release runs, or fails."""
    raise click.UsageError("wait is not built yet.")
