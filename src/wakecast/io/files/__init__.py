"""Finding, unpacking and safely writing files."""
