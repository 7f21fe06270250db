"""Reruns each paper's experiments, and says whether its claims hold."""
