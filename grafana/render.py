"""The dashboards as the text of their JSON files."""

import json

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana import application, events, fleet


def files() -> dict[str, str]:
    """By file name. Keys are sorted, so that the same code gives the same bytes."""
    boards = {
        "fleet.json": fleet.build(),
        "application.json": application.build(),
        "events.json": events.build(),
    }
    return {
        name: json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
        for name, board in boards.items()
    }
