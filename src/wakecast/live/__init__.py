"""The live watch: feeds in; a map, an HTTP API and alerts out."""
