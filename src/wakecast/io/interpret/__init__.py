"""What a table's columns and values mean: names, times, units and codes."""
