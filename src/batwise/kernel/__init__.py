"""The compiled decision logic that both drivers share."""
