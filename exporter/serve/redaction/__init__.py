"""Tells secrets from what describes, and takes them out of text. `Redactor` and `config_changes` use it."""
