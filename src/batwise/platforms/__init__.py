"""The machines that jobs are placed on."""
