#!/usr/bin/env bash
# ./test.sh            sets everything up and runs every check
# ./test.sh --quick    leaves out the tests that need a browser
# ./test.sh ARGS...    runs only pytest, and sets up only what the chosen tests use
set -euo pipefail
cd "$(dirname "$0")"
# With this, each Python that a test starts would compile every library again.
unset PYTHONDONTWRITEBYTECODE
source scripts/setup.sh
PATH="$PWD/.venv/bin:$PATH"

if [ $# -gt 0 ] && [ "$1" != --quick ]; then exec pytest --install-browsers "$@"; fi

check_python() {
  ruff check .
  ruff format --check .
  mypy
  lint-imports
}

check_typescript() {
  web/node_modules/.bin/biome ci --colors=off --error-on-warnings
  web/node_modules/.bin/tsc --project web
  web/node_modules/.bin/tsc --project web/tests
  npm --prefix web --silent test
}

# These keep the other cores busy while the runtime is built, which takes one.
check_python &
others=($!)
if [ $# -eq 0 ]; then
  python -m tests.support.prerequisites &
  others+=($!)
fi
trap wait EXIT
build_runtime
check_typescript
for job in "${others[@]}"; do wait "$job"; done

pytest --quiet --numprocesses auto -rs "$@"
