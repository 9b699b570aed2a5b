"""The former name of `run_cache`."""

from batwise.campaigns.run_cache import recall as recall
