"""The training frameworks."""
