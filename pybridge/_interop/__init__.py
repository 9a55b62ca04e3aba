"""Sharing memory, calls and errors with Java: leases, loans, ``from_java`` and ``function``."""
