"""Warns of `SiteAnswers` with nothing to search."""

from py_agent.feature import Build


def build(build: Build) -> None:
    has_search = any(use.name.endswith(".Site") for use in build.program.uses)
    if build.uses("SiteAnswers") and not has_search:
        build.warnings.append("SiteAnswers() needs Site() in the agent's plugins.")
