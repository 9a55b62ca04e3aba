"""pybridge beside the other ways to get the same batches into torch."""
