"""Which clusters to watch."""
