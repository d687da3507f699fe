"""Packs the packages of `code-packages`, each of which a sandbox downloads when it needs it."""

import re
from collections.abc import Sequence

from py_agent.build.pack import package_archive
from py_agent.build.wheels import Package
from py_agent.toolkit.jsonio import JsonObject


def assets(packages: Sequence[Package]) -> dict[str, bytes]:
    return {f"package:{each.name}": package_archive(each.installed()) for each in packages}


def table(packages: Sequence[Package]) -> JsonObject:
    """For `hosts/browser/sandbox/guest/installer.py`."""
    names = {package.name for package in packages}
    return {
        package.name: {
            "modules": package.modules,
            "requires": sorted(names.intersection(package.requires)),
            "may_import": _named_in(package, packages),
        }
        for package in packages
    }


def _named_in(package: Package, packages: Sequence[Package]) -> list[str]:
    """The others that it might import by itself: its source imports or quotes one's module."""
    pattern = rb"""(?:import |from |["'])([A-Za-z_]\w*)"""
    sources = (data for path, data in package.files.items() if path.endswith(".py"))
    words = {word.decode() for source in sources for word in set(re.findall(pattern, source))}
    if "zoneinfo" in words:
        words.add("tzdata")
    others = [
        each for each in packages if each is not package and each.name not in package.requires
    ]
    return [each.name for each in others if words.intersection(each.modules)]
