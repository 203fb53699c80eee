"""The Prefect flow, and the server that it reports to."""
