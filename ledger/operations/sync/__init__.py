"""Joining a ledger with its home."""
