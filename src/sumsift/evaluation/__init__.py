"""Metrics, and the statistics that compare systems."""
