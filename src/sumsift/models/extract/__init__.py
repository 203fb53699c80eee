"""The kind `extract`: summaries made of a document's own sentences."""
