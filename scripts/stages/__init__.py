"""The stages of `build_runtime.py`."""
