#!/usr/bin/env bash
# Sets everything up and builds the examples into build/gallery.
# With --serve [--port N], also serves them on this machine.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh
build_runtime
exec .venv/bin/python -m scripts.gallery "$@"
