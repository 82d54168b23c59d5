"""Errors beside the baselines, on files."""
