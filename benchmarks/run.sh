#!/usr/bin/env bash
# Runs the benchmarks; see docs/performance.md. Pass --help for the options.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
build_runtime
exec .venv/bin/python -m benchmarks "$@"
