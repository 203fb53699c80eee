"""From a saved model to summaries. It imports neither Prefect nor MLflow."""
