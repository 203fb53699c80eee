"""What outlives a run: the artifact store and MLflow."""
