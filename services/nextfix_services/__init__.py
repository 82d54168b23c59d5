"""The services, the Kafka runner, the local broker and the command line."""
