"""The JSON and the provisioning files, held to the rules of Grafana's dashboard-linter and a few more."""

import itertools
import re

import pytest
import yaml

from tests.grafana.boards import ANNOTATIONS, BOARDS, FOLDER, PANELS, QUERIES, overrides, variables
from tests.support.programs import ROOT

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
UNITS = {"none", "string", "s", "percentunit", "bytes", "reqps", "ms"}
BUILT_IN = {"__interval_ms", "__rate_interval"}
SELECTOR = re.compile(r"(\w*)\{((?:[^{}`]|`[^`]*`)*=(?:[^{}`]|`[^`]*`)*)\}")

each_board = pytest.mark.parametrize("board", BOARDS)


def test_the_json_is_what_the_code_builds():
    pytest.importorskip("grafana_foundation_sdk", reason="Grafana's SDK is missing: it needs Python 3.11")
    from grafana.render import files

    committed = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    built = files()
    stale = [name for name in {*committed, *built} if committed.get(name) != built.get(name)]
    assert not stale, "run `python -m grafana`"


def test_the_uids_stay():
    assert {name: board["uid"] for name, board in BOARDS.items()} == {
        "fleet": "ray-serve-fleet",
        "application": "ray-serve-application",
        "events": "ray-serve-events",
    }


@each_board
def test_a_dashboard_is_read_only_and_has_the_standard_variables(board):
    assert BOARDS[board]["editable"] is False
    found = variables(board)
    assert {key: found["datasource"][key] for key in ("type", "query", "label")} == {
        "type": "datasource",
        "query": "prometheus",
        "label": "Data source",
    }
    for name in ("job", "instance"):
        wanted = {"type": "query", "label": name.title(), "multi": True, "includeAll": True, "allValue": ".+"}
        assert wanted.items() <= found[name].items()
    for variable in found.values():
        if variable["type"] == "query":
            assert (variable["datasource"], variable["refresh"]) == (DATASOURCE, 2)


def test_every_panel_has_a_title_a_description_a_unit_and_a_query():
    assert len(PANELS) == sum(len(board["panels"]) for board in BOARDS.values())
    for name, panel in PANELS.items():
        assert all(panel[key] for key in ("title", "description", "targets")), name
        units = {look["unit"] for look in overrides(panel).values() if "unit" in look}
        assert units | {panel["fieldConfig"]["defaults"]["unit"]} <= UNITS, name


def test_everything_uses_the_datasource_variable():
    targets = [target for panel in PANELS.values() for target in panel["targets"]]
    for user in [*PANELS.values(), *targets, *ANNOTATIONS.values()]:
        assert user["datasource"] == DATASOURCE


def test_every_selector_of_the_exporter_has_job_and_instance():
    for name, query in QUERIES.items():
        ours = [
            matchers for metric, matchers in SELECTOR.findall(query) if not metric.startswith("ray_serve_")
        ]
        assert ours, name
        for matchers in ours:
            assert matchers.startswith('job=~"$job", instance=~"$instance"'), name
        assert not re.search("ray_?serve_|process_", SELECTOR.sub("", query)), name


def test_every_query_is_short_and_runs_on_a_managed_prometheus():
    for name, query in QUERIES.items():
        assert len(query) <= 1000, name
        assert not re.search(r"offset\s*-|__name__|@", query), name


def test_the_panels_call_an_error_what_the_alert_does():
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus/rules/requests.yaml").read_text())["groups"]
    http_errors, grpc_errors = re.findall(r'status_code=~"[^"]+"', group["rules"][0]["expr"])
    for panel in ("application/Error share", "fleet/Applications"):
        queries = "".join(target["expr"] for target in PANELS[panel]["targets"])
        assert http_errors in queries
        assert grpc_errors in queries


def test_no_query_needs_a_recording_rule():
    for name, query in QUERIES.items():
        assert not re.search(r"[a-z]:\w+\{|ALERTS", query), name


def test_a_variable_is_defined_before_it_is_used():
    def used(text):
        return set(re.findall(r"\$\{?([a-z_]+)", text)) - BUILT_IN

    for name, query in QUERIES.items():
        assert used(query) <= set(variables(name.split("/")[0])), name
    for board in BOARDS:
        defined = set()
        for name, variable in variables(board).items():
            assert used(variable["query"]) <= defined, name
            defined.add(name)


@each_board
def test_panels_fill_the_grid_and_none_overlap(board):
    panels = BOARDS[board]["panels"]
    cells = [
        cell
        for box in (panel["gridPos"] for panel in panels)
        for cell in itertools.product(
            range(box["y"], box["y"] + box["h"]), range(box["x"], box["x"] + box["w"])
        )
    ]
    assert sorted(cells) == list(itertools.product(range(max(cells)[0] + 1), range(24)))
    assert len({panel["id"] for panel in panels}) == len(panels)


@each_board
def test_a_dashboard_links_to_the_other_two(board):
    links = {link["url"].split("?")[0]: link for link in BOARDS[board]["links"]}
    assert set(links) == {f"/d/{other['uid']}" for name, other in BOARDS.items() if name != board}
    for link in links.values():
        assert link["keepTime"]
        assert {"datasource", "cluster"} <= set(re.findall(r"\{(\w+):queryparam\}", link["url"]))


def test_a_row_links_to_its_application_whatever_the_name_holds():
    for name in ("fleet/What is broken", "fleet/Applications", "events/Events by owner"):
        (link,) = overrides(PANELS[name])["Application"]["links"]
        assert link["url"].startswith("/d/ray-serve-application?")
        assert dict(re.findall(r"var-(\w+)=\$\{__data\.fields\.(\w+):percentencode\}", link["url"])) == {
            "namespace": "ray_namespace",
            "cluster": "ray_cluster",
            "application": "application",
        }
        assert PANELS[name]["fieldConfig"]["defaults"]["unit"] == "string"


def test_timelines_are_not_coloured_by_thresholds_which_would_hide_the_words():
    timelines = [panel for panel in PANELS.values() if panel["type"] == "state-timeline"]
    assert {panel["fieldConfig"]["defaults"]["color"]["mode"] for panel in timelines} == {"fixed"}


def test_provisioning_finds_the_dashboards_and_prometheus():
    def only_entry(kind, key):
        (path,) = (ROOT / "grafana/provisioning" / kind).iterdir()
        (entry,) = yaml.safe_load(path.read_text())[key]
        return entry

    assert only_entry("dashboards", "providers")["options"]["path"] == "/var/lib/grafana/dashboards"
    source = only_entry("datasources", "datasources")
    assert (source["type"], source["url"]) == ("prometheus", "$PROMETHEUS_URL")
