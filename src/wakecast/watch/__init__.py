"""Warnings from forecasts: close passes and abnormal ships, alike on files and live."""
