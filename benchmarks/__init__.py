"""Whole processes, side by side: `make bench`."""
