"""The log: where lines go, and what is said of each cluster."""
