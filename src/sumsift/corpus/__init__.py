"""Corpora: the record, the readers that produce it, and its words."""
