"""What feeds events to a scheduler: the embedded engine, or Batsim."""
