"""Gives a site that uses `Site` the index of its pages. None of this package is shipped."""

from py_agent.feature import Build

from .indexer import index_site


def build(build: Build) -> None:
    if build.site:
        site = index_site(build.site, build.script)
        build.assets |= site.parts
        build.vectors = (site.model, site.vectors) if site.model else None
    elif build.uses("Site"):
        build.warnings.append(
            "Site() will have no pages to search. Give it your built site, with --site DIR."
        )
