"""Route memory: where earlier ships went from here."""
