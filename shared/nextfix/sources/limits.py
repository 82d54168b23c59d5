"""The most that input may ask of us. docs/input.md states each of these."""

MAX_RECORD_BYTES = 4 * 2**20
"""A Kafka record, or a line of a file. Kafka's own default is a quarter of this."""
MIN_PING_BYTES = 16
"""A list whose items are shorter than this holds no pings, and counts as one bad record."""
MAX_DOCUMENT_BYTES = 256 * 2**20
"""A file that has to be parsed whole: one JSON document, or one GTFS-Realtime message."""
MAX_XML_DEPTH = 100
MAX_VEHICLE_CHARACTERS = 256
