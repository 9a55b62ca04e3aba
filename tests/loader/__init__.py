"""The loader, its sources and its state."""
