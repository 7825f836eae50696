"""Comparing two archives, releases or sources."""
