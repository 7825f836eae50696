"""One module for each command, whose function `command` takes its options."""
