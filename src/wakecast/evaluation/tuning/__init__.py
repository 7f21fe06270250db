"""Searches a model's settings with Optuna. Only `api` can be imported without it."""
