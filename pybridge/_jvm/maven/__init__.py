"""Turning Maven coordinates into jars, with Maven's own resolver in a child process."""
