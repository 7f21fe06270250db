"""Where ships are after hours without a report: whole voyages, a day ahead, and off the land."""
