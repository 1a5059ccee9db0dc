"""Prometheus metrics, events and a verbose status for Ray Serve."""

__version__ = "0.1.0"
