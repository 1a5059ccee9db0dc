"""The one place that decides what is broken. It is pure, and everything else only shows its result."""
