"""JSON records, in files and on feeds."""
