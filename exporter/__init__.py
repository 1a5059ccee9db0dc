"""Prometheus metrics, events and a verbose status for Ray Serve."""

__version__ = "0.2.0"
