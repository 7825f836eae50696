"""Recording artifacts: collect, import, merge and promote."""
