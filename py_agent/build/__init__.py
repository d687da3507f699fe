"""Builds a static site from an agent file."""
