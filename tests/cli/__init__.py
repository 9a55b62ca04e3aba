"""The pybridge command."""
