"""Rebuilds the comparisons of the two papers on positions, on any file of pings."""
