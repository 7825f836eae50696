"""The verdict: from a ledger's history, the plan and the time to the state of a release.

Nothing here reads a file, a host or a clock. docs/verdict.md states the same rules for users.
"""

from ledger.core.version import VERSION

RULES = f"{VERSION}/5"
"""Stored with each verdict. Raise the last number when a change would alter a stored row."""
