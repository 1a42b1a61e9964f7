"""What a scanner would make of a room."""
