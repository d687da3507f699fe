"""Signs the visitor in to an MCP server. Only a site that uses `MCP` has this package."""
