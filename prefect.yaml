# `prefect deploy --all` makes these. The pools must exist: a worker makes its own when it starts.
# `sumsift up` does all of this for you. See docs/operations.md.
name: sumsift

pull: [] # workers run the sumsift that is installed beside them

deployments:
  - name: experiment
    entrypoint: sumsift.flows.experiment.run_experiment
    work_pool:
      name: cpu
      job_variables: &job
        env: {PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"}
  - name: model
    entrypoint: sumsift.flows.stage.run_stage
    work_pool:
      name: gpu
      job_variables: *job
