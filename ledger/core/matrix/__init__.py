"""The expected matrix: its cells, and their picture."""
