"""What only a site under `py-agent dev` or `in_browser` has. `run --record` shares the recorder."""
