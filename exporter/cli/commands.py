"""The commands. Each imports what it needs when it runs, so that `status` starts fast."""

import sys
from pathlib import Path

import click

from exporter import __version__
from exporter.cli.flags import LISTEN_ADDRESS, flag
from exporter.cli.history import history
from exporter.cli.run import run
from exporter.cli.status import status
from exporter.cli.wait import wait
from exporter.errors import UserError
from exporter.text import printable


@click.group(
    commands=[run, status, history, wait],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="ray-serve-exporter")
def commands() -> None:
    """Prometheus metrics, events and a verbose status for Ray Serve."""


@commands.command("check-config")
@click.argument("file", type=Path)
def check_config(file: Path) -> None:
    """Check a config file, and the files that it names."""
    from exporter.discovery.config import parse_config, read_config

    targets = parse_config(read_config(file), file)
    click.echo(f"The config is valid. Clusters: {len(targets)}")
    for target in targets:
        details = [target.endpoint.shown_address, target.endpoint.api_type]
        details += [f"{name}={value}" for name, value in target.labels.items()]
        details += [f"expects {name}" for name in sorted(target.expected or ())]
        click.echo(printable(f"  {target.name}: {', '.join(details)}"))


@commands.command()
@flag("--web.listen-address", "listen", type=LISTEN_ADDRESS, help="[default: 127.0.0.1:9265, or a free port]")
def demo(listen: tuple[str, int] | None) -> None:
    """Run a real local Ray, sample applications and the daemon."""
    from importlib.util import find_spec

    if not (find_spec("ray") and find_spec("psutil")):
        raise UserError("The demo needs Ray. From a clone, run `make demo` or `pip install '.[demo]'`.")
    from exporter.demo.show import run_demo

    run_demo(listen)


def dispatch() -> None:
    """Runs the command that was asked for, and turns its errors into one line and an exit code."""
    try:
        commands(standalone_mode=False, prog_name="ray-serve-exporter")
    except click.Abort:
        sys.exit(130)
    except click.UsageError as error:
        asked_nothing = len(sys.argv) == 1
        click.echo(
            error.format_message() if asked_nothing else printable(f"Error: {error.format_message()}"),
            err=True,
        )
        sys.exit(2)
    except UserError as error:
        click.echo(printable(f"Error: {error}"), err=True)
        sys.exit(1)
