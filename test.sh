#!/usr/bin/env bash
# Sets everything up and runs every check. With arguments, runs only pytest, with those arguments.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh
PATH="$PWD/.venv/bin:$PATH"

has_browser() {
  python -c "import sys, tests.support.$1 as m; sys.exit(not m.find_$2())"
}

apt_install() {
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null &&
    echo "Installing $1..." && apt-get update -qq && apt-get install -y -qq "$@" >/dev/null
}

has_browser browser chromium || apt_install chromium || playwright install chromium ||
  need "Chromium for its tests" "Install it (on Debian: sudo apt install chromium), or set CHROMIUM to its path."
has_browser firefox firefox || apt_install firefox-esr ||
  echo "No Firefox, so its tests will be skipped. Install it (on Debian: sudo apt install firefox-esr), or set FIREFOX to its path."
has_browser webkit webkit || apt_install webkit2gtk-driver xvfb xauth --no-install-recommends ||
  echo "No WebKit, so its tests will be skipped. Install it (on Debian: sudo apt install webkit2gtk-driver xvfb xauth)."

suite=tests/mcp/conformance
if ! cmp -s $suite/package-lock.json $suite/node_modules/installed; then
  echo "Installing MCP's conformance suite..."
  npm ci --prefix $suite --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
  cp $suite/package-lock.json $suite/node_modules/installed
fi

if [ $# -gt 0 ]; then exec pytest "$@"; fi

ruff check .
ruff format --check .
mypy
lint-imports
web/node_modules/.bin/biome ci --colors=off --error-on-warnings
web/node_modules/.bin/tsc --project web
web/node_modules/.bin/tsc --project web/tests
npm --prefix web --silent test
pytest --quiet --numprocesses 2 --dist loadfile -rs
