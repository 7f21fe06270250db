"""Where alerts and reports go. Each sink has a file."""
