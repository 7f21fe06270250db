"""Results for people: terminal tables, maps and HTML pages."""
