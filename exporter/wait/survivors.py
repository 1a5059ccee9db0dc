"""Whether an old release still serves, when Ray has hidden its deployments since before our first poll."""

import json
from urllib.parse import urlencode

from exporter.errors import FetchError
from exporter.net.endpoint import Endpoint
from exporter.serve.client import RayClient
from exporter.wait.outcome import Outcome

_TIMEOUT = 1
_MOST_ACTORS, _LARGEST_ANSWER = 10_000, 2**24
_QUERY = {"filter_keys": "state", "filter_predicates": "=", "filter_values": "ALIVE", "limit": _MOST_ACTORS}


def add_survivors(outcome: Outcome, endpoint: Endpoint) -> None:
    """Fills in what the outcome does not know, if Ray's actor table says."""
    unknown = [each for each in outcome.applications if each.availability == "unknown" and each.serving_text]
    table = _live_actors(endpoint) if unknown else None
    if table is None:
        return
    actors, is_whole = table
    for application in unknown:
        alive = sum(name.startswith(f"SERVE_REPLICA::{application.name}#") for name in actors)
        if alive:
            application.still_serves = True
            application.serving_text = (
                f"The old release should still serve: Ray has {alive} of its replicas alive."
            )
        elif is_whole:
            application.still_serves = False
            application.serving_text = "Nothing serves: no replica of an old release is alive."


def _live_actors(endpoint: Endpoint) -> tuple[list[str], bool] | None:
    """Their names, and whether that is all of them."""
    client = RayClient(endpoint, _TIMEOUT, _LARGEST_ANSWER)
    token = endpoint.token.get()
    with_token = dict.fromkeys(("Authorization", "X-Ray-Authorization"), f"Bearer {token}")
    # Ray refuses a token when its auth is off.
    for headers in [with_token, {}] if token else [{}]:
        try:
            table = json.loads(client.look_up(f"/api/v0/actors?{urlencode(_QUERY)}", headers))["data"][
                "result"
            ]
            names = [str(row["name"]) for row in table["result"]]
            truncated = table.get("num_after_truncation") != table.get("total")
            return names, not truncated and len(names) == table.get("num_filtered")
        except FetchError as error:
            if error.reason != "http_error":
                break
        except (ValueError, LookupError, TypeError):
            break
    return None
