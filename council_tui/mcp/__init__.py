"""The MCP server. It holds no rules: each tool is one call to the core."""
