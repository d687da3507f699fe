# Sourced by the other scripts: makes .venv, with every dependency pinned, and defines build_runtime.

need() {
  echo "py-agent needs $1. $2" >&2
  exit 1
}

find_python() {
  for name in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  need "Python 3.11 or later" "See https://www.python.org/downloads/"
}

build_runtime() {
  node -e 'process.exit(+(parseInt(process.versions.node) < 20))' 2>/dev/null ||
    need "Node 20 or later to build its runtime" "See https://nodejs.org/"
  .venv/bin/python scripts/build_runtime.py
}

if ! .venv/bin/uv --version >/dev/null 2>&1; then
  echo "Making a virtual environment in .venv..."
  python=$(find_python)
  "$python" -m venv --clear .venv || need "Python's venv module" "On Debian: apt install python3-venv"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check \
    "$(grep -o '^uv==[^ ]*' requirements/dev.txt)"
fi

wanted="$PWD $(cat requirements/dev.txt pyproject.toml | cksum)"
if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
  echo "Installing Python packages..."
  .venv/bin/uv pip install --quiet --python .venv --require-hashes -r requirements/dev.txt
  # The hook would build the runtime.
  HATCH_BUILD_NO_HOOKS=1 .venv/bin/uv pip install --quiet --python .venv --no-deps --no-build-isolation --editable .
  echo "$wanted" >.venv/installed
fi
