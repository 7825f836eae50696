"""Lock files and build logs."""
