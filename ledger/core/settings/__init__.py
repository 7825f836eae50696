"""`ledger.toml`: reading it, and writing a first one."""
