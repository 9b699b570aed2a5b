"""What a simulation yields, whichever driver ran it."""
