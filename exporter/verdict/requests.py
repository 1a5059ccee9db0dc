"""When Ray's own request metrics would tell nothing new."""

from exporter.verdict.view import ClusterView

# A crash that is mended in seconds must not resolve a request alert, which would then page again.
_LASTED = 60


def muted_applications(view: ClusterView) -> list[str]:
    """Those whose failing requests are expected, or already have a critical condition."""
    verdict, now = view.verdict, view.verdict.at
    # One exporter replica that has lost sight of Ray must not mute what the others see.
    told = {
        each.application
        for each in verdict.conditions
        if each.severity == "critical"
        and each.kind not in ("unreachable", "no_controller")
        and each.since.seconds(now) >= _LASTED
    }
    if None in told or not view.target.traffic_ratio:
        return list(view.applications)
    return [
        name
        for name, application in view.applications.items()
        if name in told or now.monotonic - application.not_serving_since >= _LASTED
    ]
