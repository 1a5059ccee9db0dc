"""The committed dashboards, which is what users import."""

import json

from tests.support.programs import ROOT

FOLDER = ROOT / "grafana/dashboards"
BOARDS = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("*.json"))}
PANELS = {f"{name}/{panel['title']}": panel for name, board in BOARDS.items() for panel in board["panels"]}
ANNOTATIONS = {
    f"{name}/{annotation['name']}": annotation
    for name, board in BOARDS.items()
    for annotation in board.get("annotations", {}).get("list", [])
}
QUERIES = {
    **{f"{name}/{target['refId']}": target["expr"] for name in PANELS for target in PANELS[name]["targets"]},
    **{name: annotation["expr"] for name, annotation in ANNOTATIONS.items()},
}

# The panels that read nothing but Ray's own metrics. tests/requests runs them on a real Ray.
OF_RAY = [name for name in PANELS if "ray_serve_" in PANELS[name]["targets"][0]["expr"]]


def variables(board):
    return {variable["name"]: variable for variable in BOARDS[board]["templating"]["list"]}


def overrides(panel):
    """The properties that a panel sets for each field that it names."""
    return {
        override["matcher"]["options"]: {
            setting["id"]: setting["value"] for setting in override["properties"]
        }
        for override in panel["fieldConfig"]["overrides"]
        if override["matcher"]["id"] == "byName"
    }
