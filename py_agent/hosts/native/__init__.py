"""CPython: httpx, SQLite and tools in the process."""
