"""Batches and the values in them."""
