"""The series by which rules tell one cluster from another, whatever the exporters call them."""

from exporter.verdict.view import ClusterView

_ID_LENGTH = 8


def controllers(view: ClusterView) -> dict[str, int]:
    """A 0 says that the controller is rightly no longer watched. A gap could be a lost exporter."""
    state = view.state
    samples = {state.replaced_controller[:_ID_LENGTH]: 0} if state.replaced_controller else {}
    if state.controller and (view.in_sight or view.removed):
        samples[state.controller.actor[:_ID_LENGTH]] = int(view.in_sight)
    return samples


def watched(view: ClusterView) -> dict[str, int]:
    """Whether the cluster takes traffic, by the controller that answered last."""
    controller = view.state.controller
    return {controller.actor[:_ID_LENGTH]: int(view.target.traffic_ratio > 0)} if controller else {}
