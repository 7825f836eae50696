"""What several operations need: hosts, locations, and reading a file."""
