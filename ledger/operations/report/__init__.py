"""The HTML report: what the page says, its charts, and its markup."""
