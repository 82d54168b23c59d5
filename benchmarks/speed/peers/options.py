"""What a peer takes from the command line of `nextfix run`."""

import argparse

from nextfix_services.kafka.topics import Topics

_parser = argparse.ArgumentParser()
for _name in ("--bootstrap", "--input-topic", "--topic-prefix", "--model"):
    _parser.add_argument(_name, required=True)
_given, _ = _parser.parse_known_args()

BOOTSTRAP, MODEL = _given.bootstrap, _given.model
TOPICS = Topics(_given.input_topic, _given.topic_prefix)
