"""Prints deploy/prometheus/rules/alerts.yaml: one alert for each kind of condition."""

import json
import textwrap

from exporter.metrics.conditions import RULES_LOOK_BACK
from exporter.verdict.kinds import KINDS, Kind

# What tells one exporter replica from another in the usual scrape configs.
_OF_A_REPLICA = [
    *("instance", "pod", "node", "kubernetes_pod_name", "kubernetes_node"),
    *("pod_template_hash", "controller_revision_hash", "statefulset_kubernetes_io_pod_name"),
    *("apps_kubernetes_io_pod_index", "helm_sh_chart", "app_kubernetes_io_version"),
]
_DETAILS = ["reason", "exception", "cause", "replicas", "url"]
# A replica that has lost sight of a cluster is overruled by one that has not.
_OVERRULED_BY = {"unreachable": "rayserve_up", "no_controller": "rayserve_controller_up"}
_OUT_OF_SIGHT_MERGES = ["reason", "url", *_OF_A_REPLICA]

_HEAD = """\
# One alert for each condition that the exporter decides. Written by `make generate` from
# exporter/verdict/kinds.py; change your own copy freely.
#
# The series' value is how long the condition has held, and 0 once it has ended. In each rule:
#   last_over_time(...[1m]) > 0     rides out a failed scrape
#   last_over_time(...[5m]) > N     keeps an alert that is already due through an exporter restart
#   max without (...)               makes one alert of all exporter replicas
#   topk without (...)              makes one alert of changing details
# The labels in topk's `without` are then blanked, so that a change in one does not notify again.
#
# The two rules with `bottomk` are for a cluster that is out of sight. An exporter replica that still sees
# it adds a 0, which wins. It adds none if no exporter in sight of Ray knows the controller that the cluster
# last had: then they watch two clusters of one name.
groups:
"""
_HOLDS = """\
topk without ({details}) (1, max without (
 {replicas}
) (
 last_over_time({series}[1m]) > 0
 or {lasting} > {seconds}
))"""
_OUT_OF_SIGHT = """\
bottomk without ({merged}) (1,
 {lasting} > 0
 or 0 * ({in_sight} == 1) unless on (ray_cluster)
 (last_over_time(rayserve_watched[1m]) unless on (controller) rayserve_controller_info)
) > 0"""
_RULE = """\
      - alert: {alert}
        expr: |
{expression}
        for: {minutes}m
        labels: {labels}
        annotations:
          {shared}
          summary: {summary}
          runbook_url: {runbook}
          advice: {advice}
"""
_APPLICATION = "{{ or $labels.exported_application $labels.application }}"
_OWNERS = {
    "cluster": "",
    "application": _APPLICATION,
    "deployment": _APPLICATION + "/{{ $labels.deployment }}",
}
# Until the path is replaced with an address, the link goes to the exporter's page.
_RUNBOOK = "{{ if match `:` `docs/runbooks.md` }}docs/runbooks.md#NAME{{ else }}{{ $labels.url }}{{ end }}"
_SHARED_ANNOTATIONS = """\
<<: &annotations
            description: >-
              {{ with $labels.replicas }}{{ with $labels.deployment }}Live replicas of {{ . }}{{ else
              }}Working proxies{{ end }}: {{ . }}.
              {{ end }}Reason: {{ or $labels.reason "unknown" }}.
              {{ with $labels.exception }}Exception: {{ . }}.
              {{ end }}{{ with $labels.cause }}The last replica to fail: {{ . }}.
              {{ end }}See {{ $labels.url }}
            reason: '{{ or $labels.reason "unknown" }}'
            status_url: "{{ $labels.url }}\""""


def _listed(names: list[str], width: int = 100) -> str:
    return textwrap.fill(", ".join(names), width, subsequent_indent=" ")


def _expression(name: str, kind: Kind) -> str:
    series = f'rayserve_condition_duration_seconds{{condition="{name}"}}'
    lasting = f"last_over_time({series}[{RULES_LOOK_BACK // 60}m])"
    if name in _OVERRULED_BY:
        # No spaces, to stay within 500 characters.
        merged = _listed(["condition", "severity", *_OUT_OF_SIGHT_MERGES], 140).replace(", ", ",")
        return _OUT_OF_SIGHT.format(merged=merged, lasting=lasting, in_sight=_OVERRULED_BY[name])
    return _HOLDS.format(
        details=_listed(["deployment", *_DETAILS] if kind.level == "application" else _DETAILS),
        replicas=_listed(_OF_A_REPLICA),
        series=series,
        lasting=lasting,
        seconds=kind.alert_after * 60,
    )


def _labels(name: str, kind: Kind, anchors: set[str]) -> str:
    # Prometheus expands every label of every alert as a template, blank ones too. So blank few.
    if name in _OVERRULED_BY:
        anchor, blanked = "labels_out_of_sight", _OUT_OF_SIGHT_MERGES
    elif kind.level == "deployment":
        anchor, blanked = "labels_but_deployment", _DETAILS
    else:
        anchor, blanked = "labels", ["deployment", *_DETAILS]
    if anchor in anchors:
        return f"*{anchor}"
    anchors.add(anchor)
    lines = [
        f"&{anchor}",
        'severity: "{{ $labels.severity }}"',
        # Without `with`, vmalert writes "<no value>" for a label that is not there.
        'namespace: "{{ with or $labels.ray_namespace $labels.namespace }}{{ . }}{{ end }}"',
        'exporter_namespace: "{{ with $labels.namespace }}{{ . }}{{ end }}"',
        *(f'{label}: ""' for label in ["condition", *blanked]),
    ]
    return "\n          ".join(lines)


def _rule(name: str, kind: Kind, anchors: set[str]) -> str:
    shared = "<<: *annotations" if anchors else _SHARED_ANNOTATIONS
    summary = kind.summary.format(owner=_OWNERS[kind.level])
    return _RULE.format(
        alert=kind.alert,
        expression=textwrap.indent(_expression(name, kind), " " * 10),
        minutes=kind.alert_after,
        labels=_labels(name, kind, anchors),
        shared=shared,
        summary=json.dumps(summary + " on {{ or $labels.ray_cluster $labels.ray_service }}"),
        runbook=json.dumps(_RUNBOOK.replace("NAME", kind.alert.lower())),
        advice=json.dumps(kind.advice),
    )


def rules() -> str:
    """The rule file's text."""
    anchors: set[str] = set()
    groups = {
        "rayserve-outages": [name for name, kind in KINDS.items() if kind.severity == "critical"],
        "rayserve-warnings": [name for name, kind in KINDS.items() if kind.severity == "warning"],
    }
    return _HEAD + "\n".join(
        f"  - name: {group}\n    rules:\n" + "\n".join(_rule(name, KINDS[name], anchors) for name in names)
        for group, names in groups.items()
    )


if __name__ == "__main__":
    print(rules(), end="")
