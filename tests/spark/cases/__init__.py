"""Tests that share a Spark session, which only ``test_sessions.py`` runs."""
