"""The project as a whole: its API, layers, manual, examples and packages."""
