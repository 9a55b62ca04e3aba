"""Copying batches to a GPU or another device, one batch ahead of the trainer."""
