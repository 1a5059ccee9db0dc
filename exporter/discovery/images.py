"""The container images of a Ray cluster's spec."""

from typing import Any


def images_of(cluster_spec: Any) -> frozenset[str]:
    """Those of the head and the workers. Empty if the spec has another shape."""
    try:
        groups = [cluster_spec["headGroupSpec"], *(cluster_spec.get("workerGroupSpecs") or ())]
        containers = [each for group in groups for each in group["template"]["spec"]["containers"]]
        return frozenset(str(each["image"]) for each in containers if each.get("image"))
    except (AttributeError, LookupError, TypeError):
        return frozenset()
