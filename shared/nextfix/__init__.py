"""Predicts where vehicles will be. This library knows nothing of Kafka."""
