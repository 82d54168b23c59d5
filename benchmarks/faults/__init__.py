"""Breaks things while pings flow, then checks that each prediction was published exactly once."""
