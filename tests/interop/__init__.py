"""Memory and calls shared with Java."""
