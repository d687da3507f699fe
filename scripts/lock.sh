#!/usr/bin/env bash
# Pins every Python dependency by hash. Pass --upgrade to move to newer releases.
set -euo pipefail
cd "$(dirname "$0")/.."
pin=(.venv/bin/uv pip compile --quiet --generate-hashes --no-header --no-annotate "$@")
wasm=(--only-binary :all: --python-version 3.14 --python-platform wasm32-pyemscripten_2026_0)
# lazy-loader imports packaging only in `load`, which py_agent does not call.
"${pin[@]}" "${wasm[@]}" requirements/browser.in --no-emit-package packaging -o requirements/browser.txt
for feature in py_agent/*/*/requirements.in; do
  "${pin[@]}" "${wasm[@]}" "$feature" -o "${feature%.in}.txt"
done
"${pin[@]}" "${wasm[@]}" requirements/compiler.in -o requirements/compiler.txt
"${pin[@]}" --universal --python-version 3.11 pyproject.toml --extra embeddings --group dev -o requirements/dev.txt
