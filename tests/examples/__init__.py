"""Sources of single examples."""
