"""Scoring forecasters on traffic that they have not seen."""
