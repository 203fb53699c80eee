"""The servers, workers, deployments and schedules that flows run on."""

CPU, GPU = "cpu", "gpu"  # the work pools
RUNS_AT_ONCE = {CPU: 2, GPU: 1}  # for each worker of a pool
