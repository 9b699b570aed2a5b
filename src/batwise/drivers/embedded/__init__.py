"""The embedded engine: it plays a log against the kernel, with no Batsim."""
