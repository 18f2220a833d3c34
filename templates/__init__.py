"""Jinja2 templates and the per-target C vocabulary."""
