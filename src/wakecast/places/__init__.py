"""Named lines, zones, berths and anchorages: read from a user's GeoJSON, or found in the traffic."""
