"""NMEA 0183 logs and feeds of AIS messages."""
