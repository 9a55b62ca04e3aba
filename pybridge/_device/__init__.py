"""Copying batches to a GPU or another device."""
