"""What a run leaves for its user: results, MLflow records and exported models."""
