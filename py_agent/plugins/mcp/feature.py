"""Gives a site that uses `MCP` the means to sign in to a server."""

from py_agent.feature import Build


def build(build: Build) -> None:
    build.services.add("sign-in")
