"""What the commands other than `run` do with a Kafka cluster."""
