"""The smallest areas that hold a ship nine times in ten, found from drawn paths."""
