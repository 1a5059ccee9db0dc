"""The command line."""

import signal
import sys


def main() -> None:
    """The entry point."""
    # Before any slow import: a reload that comes while the daemon starts must not end it.
    if sys.argv[1:2] == ["run"]:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from exporter.cli.commands import dispatch

    dispatch()
