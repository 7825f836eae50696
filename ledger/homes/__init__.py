"""The places where a ledger is kept. Each stores named files, and knows nothing of batches."""
