"""The pipeline stages: deterministic functions from blocks to blocks."""
