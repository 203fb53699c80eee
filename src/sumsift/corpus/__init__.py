"""Corpora: `discovery` finds their parts, `readers` parse them, and `ingest` makes records."""
