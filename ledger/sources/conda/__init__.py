"""conda channels."""
