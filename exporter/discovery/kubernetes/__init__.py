"""Finds the clusters of KubeRay's RayServices, and chosen RayClusters."""

from exporter.discovery.kubernetes.source import KubernetesSource

__all__ = ["KubernetesSource"]
