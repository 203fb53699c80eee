"""The stages of an experiment, and how one is built."""
