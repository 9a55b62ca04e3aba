"""The files that a source reads: which they are, and whether they have changed. No JPype."""
