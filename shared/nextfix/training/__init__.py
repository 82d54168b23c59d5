"""From a fleet's history to a model."""
