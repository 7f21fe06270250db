"""Forecasts of ships whose destination is known."""
