"""Holding what the hosts list against what was recorded."""
