"""What commands must know of Prefect before they import it."""

CPU, GPU = "cpu", "gpu"
RUNS_AT_ONCE = {CPU: 2, GPU: 1}  # for each worker of a pool

HEARTBEAT = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30"}  # seconds, and Prefect's least
