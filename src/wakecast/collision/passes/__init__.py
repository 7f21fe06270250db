"""The close passes that really happened: found, measured, told from ships that work together, and ranked."""
