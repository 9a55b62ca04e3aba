"""Files that a release wrote, and tests that they still load and run."""
