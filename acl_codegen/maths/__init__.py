"""Exact arithmetic that is done at generation time."""
