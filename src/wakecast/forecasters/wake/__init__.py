"""The default forecaster: route memory, and a network that weighs it."""
