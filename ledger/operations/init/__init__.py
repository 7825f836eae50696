"""Writing a first `ledger.toml`, and the files of a CI system."""
