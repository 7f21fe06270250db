"""Fills the gaps in tracks, along the routes that ships take."""
