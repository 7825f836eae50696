"""Proves that a release is complete, and that every host serves the bytes that were built."""
