"""Showing results: on a terminal, in a pipe, as JSON, and to a CI system."""
