"""Answers the tool calls of a reply."""
