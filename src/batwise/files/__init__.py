"""What batwise writes, stores, ships and loads from its users."""
