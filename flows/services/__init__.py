"""The servers, workers, deployments and schedules that flows run on."""
