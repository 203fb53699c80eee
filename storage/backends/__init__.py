"""Where a store keeps its files: on a local disk, or on S3."""
