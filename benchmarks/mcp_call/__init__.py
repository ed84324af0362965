"""The CPU of one MCP call, against the least that it could cost."""
