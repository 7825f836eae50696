"""A release manager's decisions, each with a reason and an author."""
