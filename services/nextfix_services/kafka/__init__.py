"""Talking to Kafka: connections, topics, and the transactional runner."""
