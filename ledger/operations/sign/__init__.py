"""Signatures: export, verify and keygen."""
