"""Summarisers. Apart from settings, a model needs only torch and what it is handed."""
