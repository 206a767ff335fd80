"""The same memory for many applications: over HTTP, and as MCP tools."""
