"""Turns a Python function's signature into a tool's schema and validator."""
