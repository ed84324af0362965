"""Serves the assistant's tools to MCP clients."""
