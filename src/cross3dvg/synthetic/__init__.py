"""Generated furniture, rooms, scans and sentences."""
