"""Simple forecasters that the others are measured against."""
