"""What a model version that sumsift 0.1 registered in MLflow imports when it is loaded.

A version brings its own sumsift, but a process that has imported this one goes on using it.
"""

from sumsift.inference.reranking import load_exported

__all__ = ["load_exported"]
