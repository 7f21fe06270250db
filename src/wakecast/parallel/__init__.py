"""Makes work fast: compiled loops, threads, and Ray clusters."""
