"""Run a policy under Batsim, through pybatsim."""
