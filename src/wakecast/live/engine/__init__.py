"""Keeps forecasts, alerts and learned passages up to date as reports arrive."""
