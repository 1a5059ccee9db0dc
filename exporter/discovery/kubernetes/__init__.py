"""Finds the clusters of KubeRay's RayServices."""

from exporter.discovery.kubernetes.source import KubernetesSource

__all__ = ["KubernetesSource"]
