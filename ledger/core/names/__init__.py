"""What a file's name says: its release, its version and its variant."""
