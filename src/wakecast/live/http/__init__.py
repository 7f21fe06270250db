"""The HTTP server: its endpoints, access rules and limits."""
