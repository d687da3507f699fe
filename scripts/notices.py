"""Gathers the licences of everything that a built site redistributes."""

import json
import re
from pathlib import Path

_RULE = "\n\n" + "=" * 78 + "\n"
#: The second line is what ONNX Runtime needs only for engines that no site has.
_NOT_IN_EVERY_SITE = (
    "@types/|undici-types|@firecrawl/|@wllama/|@huggingface/|onnxruntime"
    "|flatbuffers|guid-typescript|/long$|/platform$|protobufjs"
)


def collect(root: Path, wheels: Path) -> str:
    sections = [(root / "NOTICES.md").read_text("utf-8"), _section("py-agent", root)]
    lock = json.loads((root / "web" / "package-lock.json").read_text("utf-8"))
    for path, package in lock["packages"].items():
        if path and not package.get("dev") and not re.search(_NOT_IN_EVERY_SITE, path):
            name = f"{path.rpartition('node_modules/')[2]} {package['version']}"
            sections.append(_section(f"{name} ({package.get('license')})", root / "web" / path))
    sections += [_section(info.stem, info) for info in sorted(wheels.glob("*.dist-info"))]
    return _RULE.join(sections)


def of_engine(root: Path) -> str:
    """For a site that uses `Local`."""
    return _section("wllama (MIT)", root / "web/node_modules/@wllama/wllama")


def of_embedder(root: Path) -> str:
    """For a site that searches by meaning. npm's ONNX Runtime comes without its licence."""
    tokenizers = root / "web/node_modules/@huggingface/tokenizers"
    return _section("@huggingface/tokenizers (Apache-2.0)", tokenizers)


def _section(title: str, folder: Path) -> str:
    paths = sorted({*folder.glob("LICEN[SC]E*"), *folder.glob("licenses/**/*")})
    return "\n\n".join([title, *(path.read_text("utf-8") for path in paths if path.is_file())])
