"""The Arrow adapter."""
