"""Where py-agent keeps what it has downloaded or computed for an agent file."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "py-agent")
