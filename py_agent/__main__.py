"""`python -m py_agent` is the `py-agent` command."""

from py_agent.cli.main import app

app(prog_name="py-agent")
