"""Warnings from forecasts: close passes and abnormal ships."""
