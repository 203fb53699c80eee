"""What models' training shares: data, batches, the loop, checkpoints, processes and SCST."""
