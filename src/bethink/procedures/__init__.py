"""Which tools, in which order, got a job done."""
