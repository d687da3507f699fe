"""Tools from a Model Context Protocol server, over Streamable HTTP."""
