"""Ranking a pool against a target, and choosing from the ranking."""
