"""Job logs: reading, writing and generating them."""
