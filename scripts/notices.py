"""Gathers the licences of everything that a built site redistributes."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_RULE = "\n\n" + "=" * 78 + "\n"
#: The second line is what ONNX Runtime needs only for engines that no site has.
_NOT_IN_EVERY_SITE = (
    "@types/|undici-types|@firecrawl/|@wllama/|@huggingface/|onnxruntime"
    "|flatbuffers|guid-typescript|/long$|/platform$|protobufjs"
)
_CHARTS = {"vega", "vega-interpreter", "vega-lite"}
_PLAYGROUND = {
    *(f"@codemirror/{name}" for name in ("commands", "lang-python", "language", "state", "view")),
    *("@lezer/highlight", "smol-toml"),
}
#: Only the command lines of Vega's packages use these, and no script has them.
_NOT_BUNDLED = {"commander", "iconv-lite", "rw", "yargs"}


def collect(root: Path, wheels: Path) -> str:
    sections = [(root / "NOTICES.md").read_text("utf-8"), _section("py-agent", root)]
    names = _locked(root)[""]["dependencies"].keys() - _CHARTS - _PLAYGROUND
    sections += _npm_sections(root, names)
    sections += [_section(info.stem, info) for info in sorted(wheels.glob("*.dist-info"))]
    return _RULE.join(sections)


def of_engine(root: Path) -> str:
    """For a site that uses `Local`."""
    return _section("wllama (MIT)", root / "web/node_modules/@wllama/wllama")


def of_embedder(root: Path) -> str:
    """For a site that searches by meaning. npm's ONNX Runtime comes without its licence."""
    tokenizers = root / "web/node_modules/@huggingface/tokenizers"
    return _section("@huggingface/tokenizers (Apache-2.0)", tokenizers)


def of_charts(root: Path) -> str:
    """For a site that can show a chart."""
    return _RULE.join(_npm_sections(root, _CHARTS))


def of_playground(root: Path) -> str:
    return _RULE.join(_npm_sections(root, _PLAYGROUND))


def _locked(root: Path) -> Any:
    return json.loads((root / "web/package-lock.json").read_text("utf-8"))["packages"]


def _npm_sections(root: Path, names: Iterable[str]) -> list[str]:
    """For these packages, and all that they depend on."""
    locked, paths = _locked(root), [f"node_modules/{name}" for name in names]
    for path in paths:
        for name in locked[path].get("dependencies", {}).keys() - _NOT_BUNDLED:
            nested = f"{path}/node_modules/{name}"
            if (found := nested if nested in locked else f"node_modules/{name}") not in paths:
                paths.append(found)
    sections = []
    for path in sorted(each for each in paths if not re.search(_NOT_IN_EVERY_SITE, each)):
        name = f"{path.rpartition('node_modules/')[2]} {locked[path]['version']}"
        sections.append(_section(f"{name} ({locked[path].get('license')})", root / "web" / path))
    return sections


def _section(title: str, folder: Path) -> str:
    paths = sorted({*folder.glob("LICEN[SC]E*"), *folder.glob("licenses/**/*")})
    return "\n\n".join([title, *(path.read_text("utf-8") for path in paths if path.is_file())])
