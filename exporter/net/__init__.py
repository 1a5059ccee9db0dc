"""Addresses, tokens, TLS and one GET."""
