"""The SQLite ledger and its receipts. The only code with SQL."""
