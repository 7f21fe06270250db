"""Each paper's experiments and claims, as declarations for the runner."""
