"""Turns uv's account of a failed resolution, which can run to a thousand lines, into a few."""

import re
from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

_LONGEST_QUOTE = 500
_NAME = r"([a-z0-9][a-z0-9-]*)"
_NO_WHEEL = rf"{_NAME}(?:[<>=!~]\S*)? ha(?:s|ve) no (?:usable )?wheels|wheels? [a-z ]*for `{_NAME}`"
_OTHER_WAYS = (
    "Use a pure-Python package in its place, or build a wheel with `pyodide build` and list its "
    "folder under `indexes` in [tool.py-agent]."
)


def explain(
    reason: str,
    requirements: Sequence[Requirement],
    in_pyodide: Mapping[str, Version],
    bundled: Mapping[str, str],
) -> str:
    """`in_pyodide` has the versions in its distribution, and `bundled` those in every site."""
    text = " ".join(reason.split())
    words = set(re.findall(_NAME, text))
    asked = {canonicalize_name(each.name): each for each in requirements}
    subject = " or ".join(each.name for name, each in asked.items() if name in words)
    heading = f"{subject or 'A dependency'} cannot be bundled for the browser."
    if "No solution found" not in text:
        return f"{heading}\n{_shortened(text)}"
    for name, requirement in asked.items():
        if name in words and (version := bundled.get(name)):
            if version not in requirement.specifier:
                return f"{heading}\nEvery site has {name} {version}. Allow that version."
        elif name in words and name in in_pyodide and in_pyodide[name] not in requirement.specifier:
            return (
                f"{heading}\n{requirement} cannot be met. Pyodide has {name} {in_pyodide[name]}, "
                "which its other packages are built against: allow that version."
            )
    if unknown := re.search(rf"{_NAME} was not found in the", text):
        return (
            f"{heading}\nThere is no package called {unknown[1]}. Check the name, or list an "
            "index that has it under `indexes` in [tool.py-agent]."
        )
    without_wheels = [a or b for a, b in re.findall(_NO_WHEEL, text, re.IGNORECASE)]
    missing = [name for name in dict.fromkeys(without_wheels) if name not in in_pyodide]
    # Old releases of what was asked for often lack wheels too, but are not the cause.
    if missing := [name for name in missing if name not in asked] or missing:
        return (
            f"{heading}\nNeither PyPI nor Pyodide has a pure-Python or wasm32 wheel of "
            f"{', '.join(missing[:5])}.\n{_OTHER_WAYS}"
        )
    fixed = [f"{name} {version}" for name, version in in_pyodide.items() if name in words]
    lines = [heading, _shortened(text.partition("cause: ")[2].partition(" hint: ")[0] or text)]
    if fixed:
        lines.append(f"Pyodide has {', '.join(fixed[:5])}, and its packages need each other's.")
    return "\n".join([*lines, "Change or remove a version in the agent file's script block."])


def _shortened(text: str) -> str:
    half = _LONGEST_QUOTE // 2
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:half]} [...] {text[-half:]}"
