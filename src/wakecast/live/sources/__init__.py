"""Where live reports come from. Each source has a file."""
