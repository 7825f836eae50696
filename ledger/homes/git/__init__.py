"""A git branch as a home."""
