"""Learning from the stream: the archive of fixes, the store of models, and promotion."""
