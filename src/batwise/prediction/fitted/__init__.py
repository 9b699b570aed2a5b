"""Fitted models as plain arrays, which runtime and wait models store without pickle."""
