"""MLflow: tracking, the saved view and the model registry."""
