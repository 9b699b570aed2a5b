"""The distribution of a job's runtime, from the ledger alone. `history` and `tuned` share it."""
