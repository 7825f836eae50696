"""Downloading a release again, and recording what each location serves."""
