"""Finding the user's classes and methods."""
