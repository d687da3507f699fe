"""The `py-agent` command and the site builder. Never shipped to a browser."""
