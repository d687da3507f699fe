"""The `Site` plugin."""
