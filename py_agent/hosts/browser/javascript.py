"""What the worker's or the sandbox's script offers Python."""

from types import SimpleNamespace
from typing import Any

#: Empty until `startup.begin`, so that the modules which use it can be in a snapshot.
bridge: Any = SimpleNamespace()
