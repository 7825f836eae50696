"""One module for each command, whose function `command` takes its options."""

COMMANDS = (
    "collect",
    "import",
    "merge",
    "sync",
    "promote",
    "withdraw",
    "waive",
    "retire",
    "init",
    "check",
    "watch",
    "checklist",
    "export",
    "verify",
    "keygen",
    "list",
    "show",
    "diff",
    "audit",
    "sql",
    "report",
)
"""In the order in which the help lists them."""
