"""Data types and arithmetic that every other part shares. Nothing here imports torch."""
