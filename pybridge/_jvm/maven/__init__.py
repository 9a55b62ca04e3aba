"""Jars from Maven repositories: pinned sets, and coordinates, which Maven's resolver works out."""
