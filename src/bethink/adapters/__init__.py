"""Memory for agent frameworks."""
