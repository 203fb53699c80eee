"""The experiment files that ship with sumsift, installed as `sumsift.bundled`."""
