"""``sources.spark`` and the write format. ``cases/`` holds the tests that need a Spark session."""
