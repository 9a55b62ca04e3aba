"""The ``Loader``: its source and settings, its epochs, its saved state and its statistics."""
