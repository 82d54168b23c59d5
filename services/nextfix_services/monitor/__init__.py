"""The monitor: metrics, the HTTP API and the live map, from one report per block."""
