"""Looking things up: list, show and sql."""
