"""Builds the runtime and keeps generated files current."""
