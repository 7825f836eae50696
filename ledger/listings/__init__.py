"""Checksum files, lock files and build logs: bytes in, claims out, and back again."""
