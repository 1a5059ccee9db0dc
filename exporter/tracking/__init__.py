"""Snapshots in, state and events out. Pure: no I/O, and the time is passed in."""
