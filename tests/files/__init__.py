"""Which files a source reads, and whether they have changed."""
